"""Fine-tunes the ONNX file of MiniLM to tell the intents of ATIS's queries, and exports the result.

It needs `pip install tokenizers huggingface_hub`.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import huggingface_hub
import numpy as np
import numpy.typing as npt
import tokenizers

import cntk as C

Integers = npt.NDArray[np.int64]
Query = tuple[str, int]

MODEL, INTENTS, BATCH_SIZE, RATE = "Xenova/all-MiniLM-L6-v2", 26, 32, 2e-4


def read_queries(path: Path) -> list[Query]:
    """Each query's text and intent. The CTF file has a row for each word, which it spells in a comment."""
    words: dict[str, list[str]] = {}
    intents = {}
    for row in path.read_text("utf-8-sig").splitlines():
        if word := re.match(r"(\d+)\s+\|S0 \S+ \|# (\S+)", row):
            words.setdefault(word[1], []).append(word[2])
            if intent := re.search(r"\|S1 (\d+):", row):
                intents[word[1]] = int(intent[1])
    return [(" ".join(words[number][1:-1]), intent) for number, intent in intents.items()]


def minibatches(queries: list[Query]) -> Iterator[tuple[dict[str, Integers], Integers]]:
    """The encoder's inputs by name, and the intents."""
    tokenizer = tokenizers.Tokenizer.from_file(huggingface_hub.hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    for first in range(0, len(queries), BATCH_SIZE):
        texts, intents = zip(*queries[first : first + BATCH_SIZE], strict=True)
        encoded = tokenizer.encode_batch(texts)
        ids, mask = np.array([each.ids for each in encoded]), np.array([each.attention_mask for each in encoded])
        yield {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}, np.array(intents)


def classifier() -> C.Function:
    """Scores the mean of a query's states. As in the file, the batch is a free dimension of every shape."""
    encoder = C.load_model(huggingface_hub.hf_hub_download(MODEL, "onnx/model.onnx"))
    mask = C.cast(encoder.find_by_name("attention_mask"), np.float32)
    mean = C.einsum("bsw,bs->bw", encoder, mask / C.reduce_sum(mask, 1))
    weights, bias = C.parameter((encoder.shape[-1], INTENTS), name="W"), C.parameter(INTENTS, name="b")
    return C.plus(mean @ weights, bias, name="scores")


def shuffled(queries: list[Query], epochs: int) -> list[Query]:
    random = np.random.default_rng(1)
    return [queries[i] for _ in range(epochs) for i in random.permutation(len(queries))]


def train(model: C.Function, queries: list[Query]) -> None:
    steps = -(-len(queries) // BATCH_SIZE)
    labels = C.input_variable(C.FreeDimension, np.int64, dynamic_axes=[], name="labels")
    learner = C.adamw(model.parameters, RATE, max_grad_norm=1, warmup_steps=steps // 10, cosine_steps=steps)
    trainer = C.Trainer(model, C.reduce_mean(C.cross_entropy(model, labels)), learner)
    for step, (inputs, intents) in enumerate(minibatches(queries), 1):
        trainer.train_minibatch({**inputs, "labels": intents})
        if step % 20 == 0:
            print(f"step {step} of {steps}: loss {trainer.previous_minibatch_loss_average:.3f}", flush=True)


def accuracy(model: C.Function, queries: list[Query]) -> float:
    right = sum((model.eval(inputs).argmax(1) == intents).sum() for inputs, intents in minibatches(queries))
    return float(100 * right / len(queries))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="atis.train.ctf")
    parser.add_argument("test", type=Path, help="atis.test.ctf")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--output", type=Path, default=Path("intents.onnx"))
    options = parser.parse_args()

    known, unseen = read_queries(options.train), read_queries(options.test)
    if not known or not unseen:
        parser.error("both files must have queries, as in CNTK's tutorial")
    model = classifier()
    train(model, shuffled(known, options.epochs))
    print(f"{accuracy(model, unseen):.2f}% of the test queries are right")
    model.save(options.output, C.ModelFormat.ONNX)


if __name__ == "__main__":
    main()
