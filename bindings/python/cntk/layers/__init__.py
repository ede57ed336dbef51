"""Layers: Functions with parameters of their own, which are applied to variables by calling them."""

import numpy as np

from cntk.axis import Axis
from cntk.default_options import default_options, default_override_or, get_default_override, is_default_override
from cntk.layers import blocks, higher_order_layers, layers, models, typing
from cntk.layers._convolutions import *
from cntk.layers._poolings import *
from cntk.layers.blocks import *
from cntk.layers.higher_order_layers import *
from cntk.layers.layers import *
from cntk.layers.models import *
from cntk.layers.sequence import *
from cntk.layers.transformer import *
from cntk.layers.typing import *

# Programs get these from `from cntk.layers import *` too. As in CNTK, `sequence` is the module of operators.
from cntk.ops import (
    alias,
    batch_normalization,
    combine,
    convolution,
    convolution_transpose,
    dropout,
    placeholder,
    pooling,
    reconcile_dynamic_axes,
    reduce_mean,
    reshape,
    sequence,
    sigmoid,
    slice,
    softplus,
    splice,
    sqrt,
    tanh,
    times,
    unpooling,
)
from cntk.variables import Record
