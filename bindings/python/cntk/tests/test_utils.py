"""Choosing a device for a notebook's test run."""

import os

from cntk.device import cpu, gpu, try_set_default_device


def set_device_from_pytest_env() -> None:
    """Takes the CPU or the first GPU, if the environment's TEST_DEVICE is `cpu` or something else."""
    if device := os.environ.get("TEST_DEVICE"):
        try_set_default_device(cpu() if device == "cpu" else gpu(0))
