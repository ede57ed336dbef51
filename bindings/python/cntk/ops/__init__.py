"""The operators. Each takes variables, Functions or numbers, and returns a Function."""

from cntk._types import SIZE_MAX as INFINITELY_REPEAT
from cntk.axis import Axis
from cntk.default_options import default_override_or, get_default_override
from cntk.device import use_default_device
from cntk.initializer import SentinelValueForAutoSelectRandomSeed
from cntk.ops import functions as functions, sequence as sequence
from cntk.ops._activations import *
from cntk.ops._attention import *
from cntk.ops._elementwise import *
from cntk.ops._images import *
from cntk.ops._leaves import *
from cntk.ops._modern import *
from cntk.ops._normalization import *
from cntk.ops._products import *
from cntk.ops._reductions import *
from cntk.ops._shapes import *
from cntk.ops._structure import *
from cntk.ops._targets import *
from cntk.ops.functions import (
    BlockFunction as BlockFunction,
    CloneMethod as CloneMethod,
    Function as Function,
    ModelFormat as ModelFormat,
    load_model as load_model,
    native_user_function as native_user_function,
    register_native_user_function as register_native_user_function,
)
