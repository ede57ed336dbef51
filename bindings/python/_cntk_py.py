"""The name under which scripts import the switches of `cntk.cntk_py`."""

from cntk.cntk_py import *
