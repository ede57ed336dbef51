"""Where the time goes, kernel by kernel."""

import os

from cntk import _core
from cntk._types import Path

__all__ = ["disable_profiler", "enable_profiler", "start_profiler", "stop_profiler"]


def start_profiler(dir: Path = "profiler", sync_gpu: bool = True, reserve_mem: int = 33554432) -> None:
    """Begins a profile, which counts what runs between `enable_profiler` and `disable_profiler`."""
    _core.settings.start_profiler(os.fspath(dir), bool(sync_gpu), reserve_mem)


def enable_profiler() -> None:
    """Starts counting."""
    _core.settings.enable_profiler()


def disable_profiler() -> None:
    """Stops counting."""
    _core.settings.disable_profiler()


def stop_profiler() -> None:
    """Ends the profile, and writes `kernels.txt` in its folder."""
    _core.settings.stop_profiler()
