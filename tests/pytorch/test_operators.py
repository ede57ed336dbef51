"""Operators and files beside PyTorch's."""

import numpy as np
import pytest
import safetensors.torch
import torch
from torch.nn import functional

import cntk as C


def compare(build, peer, arrays, tolerance):
    """The value, and the gradients of an uneven sum of it. Axis 0 is the batch."""
    inputs = [C.input_variable(array.shape[1:], array.dtype, needs_gradient=True) for array in arrays]
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    y, expected = build(*inputs), peer(*tensors)
    weights = np.random.default_rng(0).standard_normal(expected.shape).astype(arrays[0].dtype)
    state, outputs = y.forward(dict(zip(inputs, arrays, strict=True)), keep_for_backward={y.output})
    gradients = y.backward(state, {y.output: weights}, set(inputs))
    expected.backward(torch.tensor(weights))
    np.testing.assert_allclose(outputs[y.output], expected.detach(), atol=tolerance, rtol=tolerance)
    for variable, tensor in zip(inputs, tensors, strict=True):
        np.testing.assert_allclose(gradients[variable], tensor.grad, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("seed", range(60))
def test_attention(seed):
    random = np.random.default_rng(seed)
    queries, keys, size, value_size = (int(random.choice([1, 3, 16, 33, 70, 300])) for _ in range(4))
    groups, each, outer = int(random.integers(1, 3)), int(random.integers(1, 3)), (2, 3)[: 1 + seed % 2]
    shapes = [(groups * each, queries, size), (groups, keys, size), (groups, keys, value_size)]
    arrays = [random.standard_normal((*outer, *shape), np.float32) for shape in shapes]
    options = {"is_causal": seed % 3 == 0, "scale": 0.05 if seed % 5 == 0 else None, "enable_gqa": True}
    ours, theirs = C.scaled_dot_product_attention, functional.scaled_dot_product_attention
    if seed % 3 == 1:
        arrays.append(random.standard_normal((*outer, 1, queries, keys), np.float32))
    mask = random.random((queries, keys)) < 0.6 if seed % 3 == 2 else None
    masks = [(), ()] if mask is None else [(mask,), (torch.tensor(mask),)]
    compare(lambda *x: ours(*x, *masks[0], **options), lambda *x: theirs(*x, *masks[1], **options), arrays, 2e-4)


@pytest.mark.parametrize(
    ("build", "peer"),
    [
        (C.erf, torch.erf),
        (C.gelu, functional.gelu),
        (lambda x: C.gelu(x, "tanh"), lambda x: functional.gelu(x, approximate="tanh")),
        (C.silu, functional.silu),
        (lambda x: C.cumsum(x, 0), lambda x: x.cumsum(1)),
        (C.layer_norm, lambda x: functional.layer_norm(x, x.shape[-1:])),
        (lambda x: C.rms_norm(x, None), lambda x: functional.rms_norm(x, x.shape[1:], eps=1e-5)),
        (lambda x: C.matmul(x, C.swapaxes(x)), lambda x: x @ x.mT),
    ],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-12)])
def test_functions(build, peer, dtype, tolerance):
    compare(build, peer, [np.random.default_rng(1).normal(0, 2, (3, 5, 21)).astype(dtype)], tolerance)


def test_safetensors_travel_both_ways(tmp_path):
    numbers = 100 * torch.rand(3, 5, generator=torch.Generator().manual_seed(1))
    kinds = ["float32", "float64", "float16", "bfloat16", "int8", "int16", "int32", "int64", "uint8", "bool"]
    tensors = {kind: numbers.to(getattr(torch, kind)) for kind in kinds} | {
        "é": torch.tensor(2.0),
        "": torch.ones(0, 2),
    }
    safetensors.torch.save_file(tensors, tmp_path / "theirs", metadata={"format": "pt"})
    arrays = C.read_safetensors(tmp_path / "theirs")
    C.write_safetensors(tmp_path / "ours", arrays)
    back = safetensors.torch.load_file(tmp_path / "ours")
    assert back.keys() == tensors.keys()
    for name, tensor in tensors.items():
        assert torch.equal(back[name], tensor.float() if name == "bfloat16" else tensor)

    for kind in ("float16", "bfloat16"):
        C.write_safetensors(tmp_path / "narrow", {"x": numbers.numpy()}, kind)
        assert torch.equal(safetensors.torch.load_file(tmp_path / "narrow")["x"], tensors[kind])
