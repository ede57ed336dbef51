"""Reading data: text, binary, image and speech files, arrays in memory, and sources of your own."""

from cntk.io import transforms
from cntk.io._files import *
from cntk.io._files import _is_tensor
from cntk.io._in_memory import *
from cntk.io._sources import *
from cntk.io._streams import *
from cntk.variables import Record
