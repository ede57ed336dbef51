"""Checks exported models with onnx.checker, runs them in ONNX Runtime, and compares with the library's outputs.

A case is a folder with model.onnx and with tensors named input_*.pb and output_*.pb, as cases.cpp writes it.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

Tensors = dict[str, NDArray[np.float64]]

TOLERANCE = 1e-4  # Relative, for numbers above 1.


def read_tensors(case: Path, pattern: str) -> Tensors:
    tensors = (onnx.load_tensor(str(path)) for path in case.glob(pattern))
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}


def run(path: Path, inputs: Tensors) -> Tensors:
    onnx.checker.check_model(path, full_check=True)
    graph = onnx.load(path).graph
    types = {port.name: onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type) for port in graph.input}
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options)
    outputs = session.run(None, {name: tensor.astype(types[name]) for name, tensor in inputs.items()})
    return {port.name: output for port, output in zip(graph.output, outputs, strict=True)}


def check(case: Path) -> None:
    """Raises an exception that says what is wrong with the case."""
    expected = read_tensors(case, "output_*.pb")
    assert expected, "it has no outputs"
    actual = run(case / "model.onnx", read_tensors(case, "input_*.pb"))
    for name, wanted in expected.items():
        got = actual[name]
        assert got.shape == wanted.shape, f"{name} has the shape {got.shape}, not {wanted.shape}"
        scale = np.maximum(1, np.abs(np.nan_to_num(wanted, posinf=0, neginf=0)))
        wrong = ~np.isclose(got / scale, wanted / scale, rtol=0, atol=TOLERANCE, equal_nan=True)
        assert not wrong.any(), f"{name} holds {got[wrong][:3]} in place of {wanted[wrong][:3]}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds the cases")
    cases = sorted(parser.parse_args().folder.iterdir())
    failures = 0
    for case in cases:
        try:
            check(case)
        except Exception as error:
            failures += 1
            print(f"{case.name}: {' '.join(str(error).split())}")
    print(f"{len(cases) - failures} of {len(cases)} cases match.")
    return 1 if failures or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
