"""Reporting progress, and looking at graphs."""

from cntk.logging import graph, progress_print
from cntk.logging._trace import *
from cntk.logging.graph import *
from cntk.logging.progress_print import *
