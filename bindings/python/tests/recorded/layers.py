"""A model with every layer. Run under CNTK 2.7, this writes the files beside it."""

import pathlib

import numpy as np

import cntk as C
from cntk import layers as L


def build():
    C.cntk_py.reset_random_seed(0)
    image, steps = C.input_variable((2, 6, 5), name="image"), C.sequence.input_variable(3, name="steps")
    pooled = L.MaxPooling((2, 2), 2)(image)
    of_images = [
        L.Sequential([L.Convolution2D(3, 2, C.relu, pad=True, strides=2), L.BatchNormalization(map_rank=1)])(image),
        L.ConvolutionTranspose((3, 2), 2, strides=(2, 1), pad=True)(image),
        L.MaxUnpooling((2, 2), 2)(pooled, image),
        (L.AveragePooling((3, 3), pad=True) >> L.GlobalMaxPooling() >> L.Dense(2, C.tanh))(image),
        L.ResNetBlock(L.LayerNormalization(initial_bias=1))(image),
    ]
    lstm = L.LSTM(2, cell_shape=3, use_peepholes=True, enable_self_stabilization=True)
    encoded = L.Recurrence(L.GRU(2), go_backwards=True)(L.Embedding(4)(steps))
    of_steps = [
        L.Recurrence(lstm, initial_state=0.5)(steps),
        L.RecurrenceFrom(L.RNNStep(2))(L.Fold(L.LSTM(2))(steps), steps),
        L.Convolution(3, 2, sequential=True, pad=True)(steps),
        L.SequentialConvolution(2, 2)(steps),
        L.AttentionModel(2)(encoded, steps),
        L.SequentialClique([L.Dense(3), L.Delay(2), L.Dropout(0.5)])(steps),
        L.UnfoldFrom(L.Dense(3), length_increase=1.5)(C.sequence.last(steps), steps),
    ]
    flat = [C.reshape(each, (-1,)) for each in of_images + [C.sequence.reduce_sum(each) for each in of_steps]]
    return C.splice(*flat)


def run(model):
    numbers = np.sin(np.arange(120, dtype=np.float32))
    return model.eval(
        {"image": numbers.reshape(2, 2, 6, 5), "steps": [numbers[:12].reshape(4, 3), numbers[3:9].reshape(2, 3)]}
    )


class Multiply(C.ops.functions.UserFunction):
    def __init__(self, x, factor):
        super().__init__([x])
        self.factor = factor

    def infer_outputs(self):
        return [C.output_variable(self.inputs[0].shape, self.inputs[0].dtype, self.inputs[0].dynamic_axes)]

    def forward(self, argument, device=None, outputs_to_retain=None):
        return None, argument * np.float32(self.factor)

    def serialize(self):
        return {"factor": self.factor}

    @staticmethod
    def deserialize(inputs, name, state):
        return Multiply(inputs[0], state["factor"])


if __name__ == "__main__":
    folder, model = pathlib.Path(__file__).parent, build()
    np.save(str(folder / "layers.npy"), run(model))
    model.save(str(folder / "layers.cntk"))
    C.user_function(Multiply(C.input_variable(1), 2.5)).save(str(folder / "multiply.cntk"))
