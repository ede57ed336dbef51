"""Training runs beside PyTorch's, from the same weights and data."""

import numpy as np
import peer_models
import pytest
import torch
import transformers
import wgan_gp
from torch.nn import functional

import cntk as C
from cntk.layers import Dense, Embedding, PositionEmbedding, Sequential, TransformerBlock


def gpt(vocabulary=256, width=128, layers=4):
    blocks = [TransformerBlock(width, num_heads=4, is_causal=True, name=f"blocks.{i}") for i in range(layers)]
    embedding = Embedding(width, num_embeddings=vocabulary, name="embed")
    positions = PositionEmbedding(width, 128, name="positions")
    return Sequential([embedding, positions, *blocks, C.layer_norm, Dense(vocabulary, name="score")])


def arrays_of(peer):
    """Its weights under our paths. It has one product for queries, keys and values."""
    arrays = {}
    for name, tensor in peer.state_dict().items():
        layer, _, kind = name.rpartition(".")
        weight = "E" if layer in ("embed", "positions") else "scale" if layer.endswith("norm") else "W"
        own = weight if kind == "weight" else "bias" if layer.endswith("norm") else "b"
        array = tensor.numpy().T if own == "W" else tensor.numpy()
        if layer.endswith("joined"):
            for part, third in zip(("query", "key", "value"), np.split(array, 3, axis=-1), strict=True):
                arrays[f"{layer.removesuffix('joined')}attention.{part}.{own}"] = third
        else:
            arrays[f"{layer.replace('output', 'attention.output')}.{own}"] = array
    return arrays


@pytest.mark.parametrize("accumulate", [1, 2])
def test_gpt_follows_pytorch(accumulate):
    torch.manual_seed(1)
    peer, random, steps = peer_models.gpt(), np.random.default_rng(1), 50 // accumulate
    optimizer = torch.optim.AdamW(peer.parameters(), 2e-3, betas=(0.9, 0.95), weight_decay=0.1)
    schedule = transformers.get_cosine_schedule_with_warmup(optimizer, 5, steps)
    average = torch.optim.swa_utils.AveragedModel(peer, multi_avg_fn=torch.optim.swa_utils.get_ema_multi_avg_fn(0.9))

    ids, labels = (C.sequence.input_variable((), np.int64) for _ in range(2))
    model = gpt()(ids)
    assert C.load_weights(model, arrays_of(peer)) == []
    recipe = {"max_grad_norm": 0.5, "accumulate": accumulate, "warmup_steps": 5, "cosine_steps": steps}
    learner = C.adamw(model.parameters, 2e-3, betas=(0.9, 0.95), weight_decay=0.1, average_decay=0.9, **recipe)
    trainer = C.Trainer(model, C.cross_entropy(model, labels, label_smoothing=0.1), learner)

    text, ours, theirs = np.frombuffer(wgan_gp.Path(wgan_gp.__file__).read_bytes(), np.uint8).astype(np.int64), [], []
    for _ in range(steps):
        tokens = 0
        for _ in range(accumulate):
            spans = zip(random.integers(len(text) - 129, size=16), random.integers(32, 129, size=16), strict=True)
            passages = [text[start : start + length + 1] for start, length in spans]
            inputs, targets = [each[:-1] for each in passages], [each[1:] for each in passages]
            trainer.train_minibatch({ids: inputs, labels: targets})
            ours.append(trainer.previous_minibatch_loss_average)

            padded = torch.nn.utils.rnn.pad_sequence([torch.tensor(each) for each in inputs], batch_first=True)
            valid = torch.arange(padded.shape[1]) < torch.tensor([len(each) for each in inputs])[:, None]
            wanted = torch.tensor(np.concatenate(targets))
            loss = functional.cross_entropy(peer(padded, valid), wanted, reduction="sum", label_smoothing=0.1)
            loss.backward()
            theirs.append(loss.item() / len(wanted))
            tokens += len(wanted)
        for parameter in peer.parameters():
            parameter.grad /= tokens
        torch.nn.utils.clip_grad_norm_(peer.parameters(), 0.5)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        average.update_parameters(peer)

    print(f"the loss goes from {ours[0]:.3f} to {ours[-1]:.3f}, within {np.abs(np.subtract(ours, theirs)).max():.1e}")
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    with learner.averaged():
        np.testing.assert_allclose(
            C.named_weights(model)["score.W"].value, arrays_of(average.module)["score.W"], atol=1e-4
        )


# In float, rounding tips a leaky ReLU now and then, and Adam magnifies that. Double shows that nothing else differs.
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-2), (np.float64, 1e-8)])
def test_wgan_gp_follows_pytorch(dtype, tolerance):
    with C.default_options(dtype=dtype):
        gan = wgan_gp.Gan()
    pictures, random = wgan_gp.read_pictures(wgan_gp.PICTURES).astype(dtype), np.random.default_rng(1)
    g, d = (
        [torch.tensor(weight.value, requires_grad=True) for weight in C.named_weights(network).values()]
        for network in (gan.generator, gan.critic)
    )

    def generator(noise):
        x = torch.relu(torch.tensordot(noise, g[0], 1) + g[1])
        x = torch.relu(functional.conv_transpose2d(x, g[2], stride=2, padding=1) + g[3])
        return torch.sigmoid(functional.conv_transpose2d(x, g[4], stride=2, padding=1) + g[5])

    def critic(x):
        for kernel, bias in (d[0:2], d[2:4]):
            x = functional.conv2d(x, kernel, stride=2, padding=1) + bias
            # A black background gives exact zeros, where CNTK's leaky ReLU has the slope 1 and PyTorch's 0.2.
            x = torch.where(x < 0, 0.2 * x, x)
        return torch.tensordot(x, d[4], 3) + d[5]

    def descend(optimizer, loss):
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    for_g, for_d = (torch.optim.Adam(weights, 2e-4, betas=(0.5, 0.9)) for weights in (g, d))
    ours, theirs = [], []
    for _ in range(20):
        real, noise = pictures[random.integers(len(pictures), size=32)], random.standard_normal((32, 64), dtype)
        share = random.random((32, 1), dtype)
        ours += [gan.train_critic(real, noise, share), gan.train_generator(noise)]

        real, noise, share = map(torch.tensor, (real, noise, share))
        fake = generator(noise).detach()
        between = (real + share[..., None, None] * (fake - real)).requires_grad_()
        (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
        penalty = wgan_gp.PENALTY * (slope.flatten(1).norm(dim=1) - 1) ** 2
        theirs.append(descend(for_d, (critic(fake) - critic(real)).mean() + penalty.mean()))
        theirs.append(descend(for_g, -critic(generator(noise)).mean()))

    print(f"the loss goes from {ours[0]:.3f} to {ours[-2]:.3f}, within {np.abs(np.subtract(ours, theirs)).max():.1e}")
    np.testing.assert_allclose(ours, theirs, atol=tolerance)
