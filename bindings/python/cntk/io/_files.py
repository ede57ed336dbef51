"""The descriptions of data files, which a MinibatchSource reads."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cntk import _core
from cntk._dictionary import Dictionary
from cntk._types import Path, as_list, as_shape
from cntk.variables import Record

__all__ = [
    "Base64ImageDeserializer",
    "CBFDeserializer",
    "CTFDeserializer",
    "HTKFeatureDeserializer",
    "HTKMLFBinaryDeserializer",
    "HTKMLFDeserializer",
    "ImageDeserializer",
    "LatticeDeserializer",
    "sequence_to_cntk_text_format",
]

Streams = Mapping[str, Record]
_native = _core.reader


def _needed(name: str, stream: Record, key: str) -> Any:
    if key not in stream:
        raise ValueError(f"The StreamDef of '{name}' needs its {'shape' if key == 'dim' else key}.")
    return stream[key]


def _size(name: str, stream: Record) -> int:
    return math.prod(as_shape(_needed(name, stream, "dim")))


def _only(streams: Streams, deserializer: str) -> tuple[str, Record]:
    if len(streams) != 1:
        raise ValueError(f"{deserializer} reads one stream, not {len(streams)}.")
    return next(iter(streams.items()))


def CTFDeserializer(filename: Path, streams: Streams) -> Dictionary:
    """A file in the CNTK text format, whose rows look like `|x 0.5 1 |y 3:1`. See `MinibatchSource` for an example."""
    declared = [
        (name, _size(name, each), bool(each.is_sparse), each.stream_alias or "", each.defines_mb_size)
        for name, each in streams.items()
    ]
    return _native.ctf(os.fspath(filename), declared)


def CBFDeserializer(filename: Path, streams: Streams = {}) -> Dictionary:
    """A file in the CNTK binary format. All its streams are delivered: `streams` serves only to rename them."""
    return _native.cbf(
        os.fspath(filename), [(name, 0, False, each.stream_alias or "", False) for name, each in streams.items()]
    )


def _image_streams(streams: Streams) -> tuple[str, int, str, list[Dictionary]]:
    names = {each.stream_alias: name for name, each in streams.items()}
    if "image" not in names or names.keys() - {"image", "label"} or len(names) != len(streams):
        raise ValueError("Images have a stream with the field 'image', and may have one with the field 'label'.")
    transforms = [Dictionary(each) for each in streams[names["image"]].get("transforms", [])]
    if "label" not in names:
        return "_ignore_labels_", 2, names["image"], transforms
    return names["label"], _size(names["label"], streams[names["label"]]), names["image"], transforms


def ImageDeserializer(filename: Path, streams: Streams) -> Dictionary:
    """A map file, whose rows have an image's path and its class. The streams have the fields `image` and `label`.

    Images arrive as (channels, height, width), in blue, green, red order, and classes as sparse one-hot vectors.

    >>> steps = [C.io.transforms.crop("randomside", side_ratio=0.8), C.io.transforms.scale(32, 32, 3)]
    >>> streams = C.io.StreamDefs(x=C.io.StreamDef("image", transforms=steps), y=C.io.StreamDef("label", shape=10))
    >>> images = C.io.ImageDeserializer("train_map.txt", streams)
    """
    return _native.images(os.fspath(filename), *_image_streams(streams))


def Base64ImageDeserializer(filename: Path, streams: Streams) -> Dictionary:
    """The same, for a file whose rows hold a class and an image file in base64."""
    return _native.base64_images(os.fspath(filename), *_image_streams(streams))


def HTKFeatureDeserializer(streams: Streams) -> Dictionary:
    """Speech features. Each stream names its `scp`, and may have a `context` of frames before and after."""
    return _native.htk(
        [
            (
                name,
                os.fspath(_needed(name, each, "scp")),
                _size(name, each),
                *each.get("context", (0, 0)),
                bool(each.get("broadcast")),
                each.defines_mb_size,
                each.max_sequence_length,
            )
            for name, each in streams.items()
        ]
    )


def _label_files(name: str, stream: Record) -> list[str]:
    return [os.fspath(path) for path in as_list(_needed(name, stream, "mlf"))]


def HTKMLFDeserializer(label_mapping_file: Path, streams: Streams, phoneBoundaries: bool = False) -> Dictionary:
    """A label for each frame of speech, from the stream's `mlf` files. The mapping file lists the states."""
    name, stream = _only(streams, "HTKMLFDeserializer")
    return _native.mlf(
        name, os.fspath(label_mapping_file), _size(name, stream), _label_files(name, stream), bool(phoneBoundaries)
    )


def HTKMLFBinaryDeserializer(streams: Streams) -> Dictionary:
    """The same, from CNTK's binary form of those files."""
    name, stream = _only(streams, "HTKMLFBinaryDeserializer")
    return _native.binary_mlf(name, _label_files(name, stream), _size(name, stream))


def LatticeDeserializer(lattice_index_file: Path, streams: Streams) -> Dictionary:
    """The bytes of each utterance's lattice."""
    return _native.lattice(_only(streams, "LatticeDeserializer")[0], os.fspath(lattice_index_file))


def _is_tensor(data: Any) -> bool:
    """Whether it is an array, or lists of numbers."""
    first = data
    while isinstance(first, list) and first:
        first = first[0]
    return isinstance(data, np.ndarray) or np.isscalar(first)


def _sample_text(sample: Any) -> str:
    if isinstance(sample, dict):
        return " ".join(f"{index}:{value}" for index, value in sorted(sample.items()))
    if not _is_tensor(sample):
        raise ValueError(
            f"A sample is numbers, or a dictionary from indices to numbers, not a {type(sample).__name__}."
        )
    return " ".join(np.ravel(sample).astype(str))


def sequence_to_cntk_text_format(seq_idx: int, alias_tensor_map: Mapping[str, Sequence[Any]]) -> str:
    r"""The rows of one sequence in the CNTK text format. Each stream has a list of samples, dense or as dictionaries.

    >>> C.io.sequence_to_cntk_text_format(7, {"x": [[1, 2]], "y": [{3: 1}]})
    '7\t|x 1 2 |y 3:1'
    """
    streams = sorted(alias_tensor_map.items())
    return "\n".join(
        f"{seq_idx}\t"
        + " ".join(f"|{alias} {_sample_text(samples[step])}" for alias, samples in streams if step < len(samples))
        for step in range(max((len(samples) for _, samples in streams), default=0))
    )
