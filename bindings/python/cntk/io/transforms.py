"""The steps that prepare an image, for the `transforms` of a StreamDef."""

import os
from typing import Any

from cntk import _core
from cntk._dictionary import Dictionary
from cntk._types import Path, as_int, as_shape, as_tuple


def _range(given: Any) -> tuple[Any, Any]:
    bounds = as_tuple(given)
    if len(bounds) not in (1, 2):
        raise ValueError(f"A number or a pair is needed, not {given!r}.")
    return bounds[0], bounds[-1]


def crop(
    crop_type: str = "center",
    crop_size: int | tuple[int, int] = 0,
    side_ratio: float | tuple[float, float] = 0.0,
    area_ratio: float | tuple[float, float] = 0.0,
    aspect_ratio: float | tuple[float, float] = 1.0,
    jitter_type: str = "none",
) -> Dictionary:
    """Cuts out a rectangle: `center`, `randomside`, `randomarea` or `multiview10`. Random ones are mirrored at random.

    Its size is in pixels, or a ratio to the shorter side or to the area. With the jitter `uniratio`, each ratio is
    drawn from its range.
    """
    ratios = map(_range, (side_ratio, area_ratio, aspect_ratio))
    return _core.reader.crop(crop_type, as_shape(_range(crop_size)), *ratios, jitter_type)


def scale(
    width: int,
    height: int,
    channels: int,
    interpolations: str = "linear",
    scale_mode: str = "fill",
    pad_value: int = -1,
) -> Dictionary:
    """Resizes by `nearest`, `linear`, `cubic` or `lanczos`. `fill` stretches; `crop` and `pad` keep the proportions."""
    return _core.reader.scale(*as_shape((width, height, channels)), interpolations, scale_mode, as_int(pad_value))


def mean(filename: Path) -> Dictionary:
    """Subtracts the image in an OpenCV XML file."""
    return _core.reader.mean(os.fspath(filename))


def color(brightness_radius: float = 0.0, contrast_radius: float = 0.0, saturation_radius: float = 0.0) -> Dictionary:
    """Changes brightness, contrast and saturation at random, each by up to its fraction."""
    return _core.reader.color(brightness_radius, contrast_radius, saturation_radius)
