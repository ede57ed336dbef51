"""What CNTK lacked. tests/pytorch holds the same against PyTorch."""

import pickle

import numpy as np
import pytest

import cntk as C
from cntk.layers import CrossAttention, Dense, Embedding, Sequential, TransformerBlock


def random_equation(random):
    """With repeated letters, sizes of 1 that broadcast, an ellipsis and an implicit result, each now and then."""
    sizes = dict(zip("abCdE", random.integers(1, 5, 5).tolist(), strict=True))
    outer = random.integers(1, 4, 2).tolist() if random.random() < 0.3 else None
    terms, shapes = [], []
    for _ in range(random.integers(1, 4)):
        letters = random.choice(list(sizes), random.integers(0, 4)).tolist()
        shape = [1 if letters.count(each) == 1 and random.random() < 0.1 else sizes[each] for each in letters]
        if outer:
            place = random.integers(len(letters) + 1)
            letters.insert(place, "...")
            shape[place:place] = outer[random.integers(3) :]
        terms.append("".join(letters))
        shapes.append(tuple(shape))
    kept = [letter for letter in random.permutation(list(sizes)) if letter in "".join(terms) and random.random() < 0.6]
    result = "" if random.random() < 0.25 else "->" + ("..." if outer else "") + "".join(kept)
    return ",".join(terms) + result, shapes


def test_einsum_matches_numpy_on_random_equations():
    random = np.random.default_rng(1)
    for _ in range(200):
        equation, shapes = random_equation(random)
        first, *others = (random.standard_normal(shape) for shape in [(2, *shapes[0]), *shapes[1:]])
        x = C.input_variable(shapes[0], np.float64)
        y = C.einsum(equation, x, *(C.constant(np.asarray(each), dtype=np.float64) for each in others))
        expected = np.array([np.einsum(equation, sample, *others) for sample in first])
        np.testing.assert_allclose(y.eval({x: first}), expected, atol=1e-12, err_msg=equation, strict=True)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint8, np.bool_])
def test_exact_types_pass_through(dtype):
    data = np.array([[1, 0, 100]]).astype(dtype)
    np.testing.assert_array_equal(C.alias(C.input_variable(3, dtype)).eval(data), data, strict=True)


def test_ids_with_a_fraction_or_out_of_range_are_refused():
    model = Embedding(2, num_embeddings=3)(C.input_variable(2, np.int32))
    assert model.eval([[0, 2]]).shape == (1, 2, 2)
    for ids in ([0, 1.5], [0, 3], [0, -1], [0, 2**32]):
        with pytest.raises((ValueError, RuntimeError)):
            model.eval([ids])


def test_named_dimensions_must_agree():
    ids, mask = C.input_variable(("length",)), C.input_variable(("length",))
    assert (ids * mask).eval({ids: [[1, 2]], mask: [[1, 0]]}).tolist() == [[1, 0]]
    with pytest.raises(ValueError, match="'length'"):
        (ids * mask).eval({ids: [[1, 2]], mask: [[1]]})


def test_attention_follows_its_formula():
    query, key, value = np.random.default_rng(1).standard_normal((3, 2, 5, 4))
    seen = np.tri(5, dtype=bool)
    powers = np.exp(query @ key.mT / 2) * seen
    expected = powers / powers.sum(-1, keepdims=True) @ value
    for options in ({"is_causal": True}, {"attn_mask": seen}, {"attn_mask": np.where(seen, 0, -np.inf)}):
        np.testing.assert_allclose(
            C.scaled_dot_product_attention(query, key, value, **options).eval(), expected, atol=1e-6
        )


def test_a_decoder_generates_from_its_context_and_pickles():
    ids = C.sequence.input_variable((), np.int32, name="ids")
    memory = C.sequence.input_variable(3, sequence_axis=C.Axis("source"), name="memory")
    x = TransformerBlock(8, 2, is_causal=True, memory_width=3)(Embedding(8, num_embeddings=5)(ids), memory)
    model = pickle.loads(pickle.dumps(Dense(5)(x + CrossAttention(8, memory_width=3)(x, memory))))
    context = {"memory": [np.ones((2, 3), np.float32), np.eye(3, dtype=np.float32)]}

    heard = []
    texts = C.Generator(model).generate([[1], [2]], 4, context=context, on_token=lambda *told: heard.append(told))
    scores = model.eval({"ids": [[1, *texts[0][:-1]], [2, *texts[1][:-1]]], **context})
    assert [each.argmax(-1).tolist() for each in scores] == texts
    assert [token for stream, token in heard if stream == 1] == texts[1]


def test_a_callback_of_generation_keeps_its_exception():
    generator = C.Generator(C.one_hot(C.sequence.input_variable((), np.int32), 3))
    with pytest.raises(ZeroDivisionError):
        generator.generate([[1]], on_token=lambda stream, token: token / stream)
    assert generator.generate([[2]], 2) == [[2, 2]]


def test_weights_travel_by_name(tmp_path):
    def build():
        return Sequential([Dense(3, name="hidden"), Dense(3), Dense(1)])(C.input_variable(2))

    first, second, path = build(), build(), tmp_path / "weights.safetensors"
    C.save_weights(first, path)
    assert sorted(C.read_safetensors(path)) == [
        f"{layer}.{own}" for layer in ("dense.0", "dense.1", "hidden") for own in "Wb"
    ]
    assert C.load_weights(second, path) == []
    assert second.eval([[1, 2]]) == first.eval([[1, 2]])
    with pytest.raises(ValueError, match=r"'hidden\.W' is \[2 x 3\], but must be \[5 x 3\]"):
        C.load_weights(Dense(3, name="hidden")(C.input_variable(5)), path)


def test_a_checkpoint_holds_the_recipe(tmp_path):
    def train(steps, restored=None):
        x = C.input_variable(2)
        model = Dense(1, init=0.5)(x)
        learner = C.adamw(model.parameters, 0.1, accumulate=2, warmup_steps=2, cosine_steps=6, average_decay=0.5)
        trainer = C.Trainer(model, C.square(model), learner)
        if restored:
            trainer.restore_from_checkpoint(restored)
        for step in steps:
            trainer.train_minibatch({x: [[1, step]]})
        trainer.save_checkpoint(str(tmp_path / "run"))
        with learner.averaged():
            return model.W.value.tolist()

    whole = train(range(10))
    assert train(range(5)) != whole
    assert train(range(5, 10), str(tmp_path / "run")) == whole
