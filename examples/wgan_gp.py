"""Gulrajani and others' WGAN-GP on Fashion-MNIST. The critic's loss has a gradient in it, which is trained through."""

import argparse
import gzip
from pathlib import Path

import numpy as np
import numpy.typing as npt

import cntk as C
from cntk.layers import Convolution2D, ConvolutionTranspose2D, Dense, Sequential

Array = npt.NDArray[np.float32]

NOISE, BATCH_SIZE, PENALTY, CRITIC_STEPS = 64, 32, 10, 5
PICTURE = (1, 28, 28)
PICTURES = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")


class Gan:
    def __init__(self) -> None:
        with C.default_options(pad=True, init=C.normal(0.02)):
            self.generator = Sequential(
                [
                    Dense((32, 7, 7), C.relu),
                    ConvolutionTranspose2D((4, 4), 16, C.relu, strides=2, output_shape=(14, 14)),
                    ConvolutionTranspose2D((4, 4), 1, C.sigmoid, strides=2, output_shape=PICTURE[1:]),
                ]
            )
            convolutions = [Convolution2D((4, 4), maps, lambda x: C.leaky_relu(x, 0.2), strides=2) for maps in (16, 32)]
            self.critic = Sequential([*convolutions, Dense(1)])

        self.noise, self.real, self.share = C.input_variable(NOISE), C.input_variable(PICTURE), C.input_variable(1)
        self.fake = self.generator(self.noise)
        between = self.real + self.share * (self.fake - self.real)
        slope = C.sqrt(C.reduce_sum(C.square(C.gradient(self.critic(between), between))))
        critic_loss = self.critic(self.fake) - self.critic(self.real) + PENALTY * C.square(slope - 1)

        def trainer(loss: C.Function, network: C.Function) -> C.Trainer:
            return C.Trainer(None, loss, C.adamw(network.parameters, 2e-4, betas=(0.5, 0.9), weight_decay=0))

        self._critic_trainer = trainer(critic_loss, self.critic)
        self._generator_trainer = trainer(-self.critic(self.fake), self.generator)

    def train_critic(self, real: Array, noise: Array, share: Array) -> float:
        self._critic_trainer.train_minibatch({self.real: real, self.noise: noise, self.share: share})
        return self._critic_trainer.previous_minibatch_loss_average

    def train_generator(self, noise: Array) -> float:
        self._generator_trainer.train_minibatch({self.noise: noise})
        return self._generator_trainer.previous_minibatch_loss_average


def read_pictures(path: Path) -> Array:
    pixels = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16)
    return np.divide(pixels, 255, dtype=np.float32).reshape(-1, *PICTURE)


def write_grid(pictures: Array, path: Path) -> None:
    """Eight by eight of them, as a PGM image."""
    grid = np.block([list(row) for row in pictures.reshape(8, 8, *PICTURE[1:])])
    path.write_bytes(b"P5 %d %d 255\n" % grid.shape + (255 * grid).astype(np.uint8).tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000, help="of the generator")
    parser.add_argument("--pictures", type=Path, default=PICTURES)
    parser.add_argument("--output", type=Path, default=Path("samples.pgm"))
    options = parser.parse_args()

    gan, pictures, random = Gan(), read_pictures(options.pictures), np.random.default_rng(1)

    def noise(count: int = BATCH_SIZE) -> Array:
        return random.standard_normal((count, NOISE), np.float32)

    for step in range(1, options.steps + 1):
        for _ in range(CRITIC_STEPS):
            real = pictures[random.integers(len(pictures), size=BATCH_SIZE)]
            loss = gan.train_critic(real, noise(), random.random((BATCH_SIZE, 1), np.float32))
        gan.train_generator(noise())
        if step % 100 == 0:
            print(f"step {step}: the critic's loss is {loss:.3f}", flush=True)
    write_grid(gan.fake.eval(noise(64)), options.output)


if __name__ == "__main__":
    main()
