"""GPT-2 from its safetensors file: continues a prompt, after fine-tuning on a text file if one is given.

It needs `pip install tokenizers huggingface_hub`.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import tokenizers

import cntk as C


def gpt2(ids: C.Variable, config: dict[str, Any]) -> C.Function:
    """The scores of the next token. The parameters have the names that the file has for them."""
    width, heads = config["n_embd"], config["n_head"]

    def weight(name: str, *shape: int) -> C.Parameter:
        return C.parameter(shape, name=name)

    def dense(x: C.Function, name: str, size: int) -> C.Function:
        return x @ weight(f"{name}.weight", x.shape[0], size) + weight(f"{name}.bias", size)

    def norm(x: C.Function, name: str) -> C.Function:
        normalized = C.layer_norm(x, eps=config["layer_norm_epsilon"])
        return normalized * weight(f"{name}.weight", width) + weight(f"{name}.bias", width)

    def attention(x: C.Function, name: str) -> C.Function:
        joined = C.reshape(dense(x, f"{name}.c_attn", 3 * width), (3 * heads, -1))
        query, key, value = (joined[i * heads : (i + 1) * heads] for i in range(3))
        mixed = C.sequence.attention(query, key, value, is_causal=True)
        return dense(C.reshape(mixed, width), f"{name}.c_proj", width)

    def feed_forward(x: C.Function, name: str) -> C.Function:
        return dense(C.gelu(dense(x, f"{name}.c_fc", 4 * width), "tanh"), f"{name}.c_proj", width)

    tokens = weight("wte.weight", config["vocab_size"], width)
    x = C.gather(tokens, ids) + C.gather(weight("wpe.weight", config["n_positions"], width), C.sequence.positions(ids))
    for name in (f"h.{layer}" for layer in range(config["n_layer"])):
        x = x + attention(norm(x, f"{name}.ln_1"), f"{name}.attn")
        x = x + feed_forward(norm(x, f"{name}.ln_2"), f"{name}.mlp")
    return C.times_transpose(norm(x, "ln_f"), tokens)


def load(source: str) -> tuple[C.Function, tokenizers.Tokenizer, dict[str, Any]]:
    """The model, its tokenizer and its settings, from a folder or from Hugging Face's hub."""

    def find(name: str) -> Path:
        return Path(source, name) if Path(source).is_dir() else Path(huggingface_hub.hf_hub_download(source, name))

    config = json.loads(find("config.json").read_text())
    model = gpt2(C.sequence.input_variable((), np.int32, name="ids"), config)
    # Some of the family's files put this before every name.
    arrays = {name.removeprefix("transformer."): a for name, a in C.read_safetensors(find("model.safetensors")).items()}
    C.load_weights(model, arrays)
    return model, tokenizers.Tokenizer.from_file(str(find("tokenizer.json"))), config


def fine_tune(model: C.Function, text: list[int], steps: int, length: int = 64, batch_size: int = 4) -> list[float]:
    """Trains on random passages of the text, and returns each step's loss."""
    length = min(length, len(text) - 1)
    ids, labels = model.arguments[0], C.sequence.input_variable((), np.int32)
    vectors = [parameter for parameter in model.parameters if len(parameter.shape) == 1]
    learner = C.adamw(model.parameters, 1e-4, no_decay=vectors)
    learner.set_recipe(max_grad_norm=1, warmup_steps=steps // 10, cosine_steps=steps)
    trainer = C.Trainer(model, C.cross_entropy(model, labels), learner)

    losses = []
    for starts in np.random.default_rng(1).integers(len(text) - length, size=(steps, batch_size)):
        passages = np.array([text[start : start + length + 1] for start in starts], np.int32)
        trainer.train_minibatch({ids: passages[:, :-1].copy(), labels: passages[:, 1:].copy()})
        losses.append(trainer.previous_minibatch_loss_average)
        print(f"step {len(losses)} of {steps}: loss {losses[-1]:.3f}", flush=True)
    return losses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a folder, or a name on the hub")
    parser.add_argument("--tokens", type=int, default=40, help="how many to generate")
    parser.add_argument("--temperature", type=float, default=0, help="0 takes the likeliest token")
    parser.add_argument("--beams", type=int, default=1)
    parser.add_argument("--text", type=Path, help="a UTF-8 file to fine-tune on")
    parser.add_argument("--steps", type=int, default=100, help="of fine-tuning")
    parser.add_argument("--save", type=Path, help="a safetensors file for the weights")
    options = parser.parse_args()

    model, tokenizer, config = load(options.model)
    if options.text:
        text = tokenizer.encode(options.text.read_text("utf-8-sig")).ids
        if len(text) < 2:
            parser.error(f"{options.text} has too little text to learn from")
        fine_tune(model, text, options.steps)
    if options.save:
        C.save_weights(model, options.save)

    prompt = tokenizer.encode(options.prompt).ids or [config["bos_token_id"]]
    settings = {"temperature": options.temperature, "num_beams": options.beams}
    (tokens,) = C.Generator(model).generate([prompt], options.tokens, config["eos_token_id"], **settings)
    print(tokenizer.decode(prompt + tokens))


if __name__ == "__main__":
    main()
