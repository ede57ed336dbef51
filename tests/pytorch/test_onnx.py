"""Imported models beside their originals, from both of PyTorch's exporters."""

import os
import pathlib

import finetune_onnx
import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from torch import nn

import cntk as C

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
T5 = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4, "vocab_size": 100}
WHISPER = {"d_model": 32, "encoder_layers": 1, "encoder_attention_heads": 4, "encoder_ffn_dim": 48}


def tokens(batch, length):
    return torch.randint(1, 100, (batch, length)), (torch.arange(length) < length - torch.arange(batch)[:, None]).long()


class Calling(nn.Module):
    def __init__(self, model, call):
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *inputs):
        return self.call(self.model, *inputs)


def first_output(model, *inputs):
    return model(*inputs)[0]


def upsampler():
    layers = [nn.Conv2d(3, 8, 3, 2, 1), nn.GroupNorm(2, 8), nn.SiLU(), nn.MaxPool2d(2, ceil_mode=True)]
    layers += [nn.Upsample(scale_factor=2), nn.Conv2d(8, 8, 3, padding=1, groups=8, padding_mode="reflect")]
    return nn.Sequential(*layers, nn.Upsample(scale_factor=1.5, mode="bilinear"), nn.ConvTranspose2d(8, 2, 4, 2, 1))


# How to build it, how to call it, and its inputs at a size of 2 or 3.
MODELS = {
    "reranker": (
        lambda: transformers.BertForSequenceClassification(transformers.BertConfig(num_labels=1, **SMALL)),
        first_output,
        lambda size: tokens(size, 4 * size),
    ),
    "llama": (
        lambda: transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=100, num_key_value_heads=2, **SMALL)),
        lambda model, ids, mask: model(ids, mask, use_cache=False).logits,
        lambda size: tokens(size, 4 * size),
    ),
    "t5": (
        lambda: transformers.T5ForConditionalGeneration(transformers.T5Config(attn_implementation="eager", **T5)),
        lambda model, ids, mask, given: model(ids, mask, given, use_cache=False).logits,
        lambda size: (*tokens(size, 9 * size), tokens(size, 2 * size)[0]),
    ),
    "vit": (
        lambda: transformers.ViTModel(transformers.ViTConfig(image_size=32, patch_size=8, **SMALL)),
        first_output,
        lambda size: (torch.randn(size, 3, 32, 32),),
    ),
    "whisper": (
        lambda: (
            transformers.WhisperModel(
                transformers.WhisperConfig(max_source_positions=20, decoder_attention_heads=4, **WHISPER)
            ).encoder
        ),
        first_output,
        lambda size: (torch.randn(size, 80, 40),),
    ),
    "wav2vec2": (
        lambda: transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(conv_dim=(8,) * 7, **SMALL)),
        first_output,
        lambda size: (torch.randn(size, 900 * size),),
    ),
    "upsampler": (upsampler, nn.Sequential.__call__, lambda size: (torch.randn(size, 3, 7 * size, 9 * size),)),
    "lstm": (
        lambda: nn.LSTM(5, 6, 2, bidirectional=True, batch_first=True),
        first_output,
        lambda size: (torch.randn(size, 4, 5),),
    ),
}


def export(model, first, second, path, dynamo):
    names = [f"x{i}" for i in range(len(first))]
    free = [
        [axis for axis, size in enumerate(a.shape) if size != b.shape[axis]] for a, b in zip(first, second, strict=True)
    ]
    if dynamo:
        options = {"dynamic_shapes": (tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in free),)}
    else:
        options = {"dynamic_axes": dict(zip(names, free, strict=True)), "opset_version": 17}
    torch.onnx.export(model, first, path, input_names=names, dynamo=dynamo, verbose=False, **options)
    return names


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_runs_trains_and_exports(name, dynamo, tmp_path):
    torch.manual_seed(1)
    build, call, inputs = MODELS[name]
    peer, first, second = Calling(build(), call).eval(), inputs(2), inputs(3)
    names = export(peer, first, second, tmp_path / "model.onnx", dynamo)
    model = C.load_model(tmp_path / "model.onnx")
    assert [argument.name for argument in model.arguments] == names
    model.save(tmp_path / "again.onnx", C.ModelFormat.ONNX)
    again = onnxruntime.InferenceSession(tmp_path / "again.onnx")
    for tensors in (first, second):
        feed, expected = {name: x.numpy() for name, x in zip(names, tensors, strict=True)}, peer(*tensors)
        np.testing.assert_allclose(model.eval(feed), expected.detach(), atol=2e-4, strict=True)
        np.testing.assert_allclose(again.run(None, feed)[0], expected.detach(), atol=2e-4, strict=True)

    # Exporters rename, join, transpose and untie weights, so only those that they leave alone can be compared.
    expected.sin().sum().backward()
    gradients = C.reduce_sum(C.sin(model)).grad(feed, model.parameters)
    known = {name: weight.grad for name, weight in peer.named_parameters() if weight.grad is not None}
    assert any(np.abs(gradient).max() > 0 for gradient in gradients.values())
    for parameter, gradient in gradients.items():
        wanted = known.get(parameter.name)
        if wanted is not None and "shared" not in parameter.name and np.ptp(parameter.value) > 0:
            dense = gradient.toarray() if hasattr(gradient, "toarray") else gradient
            np.testing.assert_allclose(
                dense, wanted, atol=1e-5 + 1e-3 * wanted.abs().max().item(), err_msg=parameter.name
            )


@pytest.mark.skipif("ATIS" not in os.environ, reason="ATIS must name the folder with atis.train.ctf and atis.test.ctf")
def test_fine_tuning_matches_pytorch(tmp_path):
    known, unseen = (
        finetune_onnx.read_queries(pathlib.Path(os.environ["ATIS"], f"atis.{part}.ctf")) for part in ("train", "test")
    )
    known, model = finetune_onnx.shuffled(known, 1), finetune_onnx.classifier()
    finetune_onnx.train(model, known)
    model.save(tmp_path / "tuned.onnx", C.ModelFormat.ONNX)
    session = onnxruntime.InferenceSession(tmp_path / "tuned.onnx")
    for inputs, _ in finetune_onnx.minibatches(unseen[:100]):
        np.testing.assert_allclose(session.run(None, inputs)[0], model.eval(inputs), atol=1e-3)

    encoder = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2").eval()
    head = nn.Linear(384, finetune_onnx.INTENTS)
    nn.init.zeros_(head.weight), nn.init.zeros_(head.bias)

    def scores(inputs):
        tensors = {name: torch.tensor(array) for name, array in inputs.items()}
        mask = tensors["attention_mask"][..., None]
        return head((encoder(**tensors)[0] * mask).sum(1) / mask.sum(1))

    weights, batches = [*encoder.parameters(), *head.parameters()], list(finetune_onnx.minibatches(known))
    optimizer = torch.optim.AdamW(weights, finetune_onnx.RATE, fused=True)
    schedule = transformers.get_cosine_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
    for inputs, intents in batches:
        optimizer.zero_grad()
        nn.functional.cross_entropy(scores(inputs), torch.tensor(intents)).backward()
        nn.utils.clip_grad_norm_(weights, 1)
        optimizer.step()
        schedule.step()
    with torch.inference_mode():
        right = sum((scores(x).argmax(1).numpy() == y).sum() for x, y in finetune_onnx.minibatches(unseen))
    ours, theirs = finetune_onnx.accuracy(model, unseen), 100 * right / len(unseen)
    print(f"{ours:.2f}% against {theirs:.2f}%")
    assert abs(ours - theirs) <= 0.5
