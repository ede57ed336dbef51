"""The example's distilgpt2 beside that of `transformers`."""

import statistics
import time

import gpt2
import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

import cntk as C

NAME = "distilbert/distilgpt2"
PROMPTS = ["The meaning of life is", "In 1969, two astronauts", "def fibonacci(n):", "She said goodbye.\n\nThe end."]


@pytest.fixture(scope="module")
def ours():
    return gpt2.load(NAME)


@pytest.fixture(scope="module")
def theirs():
    return transformers.AutoModelForCausalLM.from_pretrained(NAME).eval()


def their_tokens(model, prompt, count, **options):
    ids = torch.tensor([prompt])
    options |= {"attention_mask": torch.ones_like(ids), "do_sample": False, "pad_token_id": 0}
    return model.generate(ids, max_new_tokens=count, **options)[0, len(prompt) :].tolist()


def test_logits(ours, theirs):
    model, tokenizer, _ = ours
    prompts = [tokenizer.encode(text).ids for text in [*PROMPTS, " ".join(PROMPTS * 8)]]
    with torch.inference_mode():
        for prompt, logits in zip(prompts, model.eval(prompts), strict=True):
            error = np.abs(logits - theirs(torch.tensor([prompt])).logits[0].numpy()).max()
            print(f"{len(prompt)} tokens: the largest difference is {error:.1e}")
            assert error < 1e-3


@pytest.mark.parametrize("beams", [1, 4])
def test_texts(ours, theirs, beams):
    model, tokenizer, config = ours
    prompts, generator = [tokenizer.encode(text).ids for text in PROMPTS], C.Generator(model)
    for end in (config["eos_token_id"], tokenizer.token_to_id(".")):
        expected = [their_tokens(theirs, prompt, 30, num_beams=beams, eos_token_id=end) for prompt in prompts]
        assert generator.generate(prompts, 30, end, num_beams=beams) == expected


def test_generation_is_faster(ours, theirs):
    prompt, generator, count = np.random.default_rng(1).integers(50000, size=512).tolist(), C.Generator(ours[0]), 32

    def seconds(work):
        start = time.perf_counter()
        for _ in range(count):
            work()
        return time.perf_counter() - start

    def rates():
        generator.start([prompt])
        with torch.inference_mode():
            cache = theirs(torch.tensor([prompt]), logits_to_keep=1).past_key_values
            their_time = seconds(lambda: theirs(torch.tensor([[7]]), past_key_values=cache).logits.argmax())
        return count / seconds(lambda: generator.append([7]).argmax()), count / their_time

    our_rate, their_rate = map(statistics.median, zip(*(rates() for _ in range(5)), strict=True))
    print(f"{our_rate:.1f} tokens a second against {their_rate:.1f}")
    assert our_rate >= 1.5 * their_rate


def test_fine_tuning_learns_and_its_weights_travel(tmp_path):
    model, tokenizer, _ = gpt2.load(NAME)
    text = tokenizer.encode("The zebra counts eleven purple spoons before dawn. " * 4).ids
    losses = gpt2.fine_tune(model, text, steps=12, length=12)
    assert losses[-1] < losses[0] / 2

    C.save_weights(model, tmp_path / "tuned.safetensors")
    tuned = transformers.AutoModelForCausalLM.from_pretrained(NAME).eval()
    tuned.transformer.load_state_dict(safetensors.torch.load_file(tmp_path / "tuned.safetensors"))
    assert C.Generator(model).generate([text[:2]], 8) == [their_tokens(tuned, text[:2], 8)]
