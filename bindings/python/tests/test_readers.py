import pathlib
import struct

import numpy as np
import PIL.Image
import pytest
import scipy.sparse

import cntk as C
from cntk.io import MinibatchSource, StreamDef, StreamDefs, StreamInformation


class Chunks(C.io.UserDeserializer):
    """Three chunks of two sequences. Each number is its sequence's."""

    def stream_infos(self):
        return [
            StreamInformation("dense", 0, "dense", np.float32, (1,)),
            StreamInformation("sparse", 1, "sparse", np.float32, (6,)),
        ]

    def num_chunks(self):
        return 3

    def get_chunk(self, chunk_id):
        ids = 2 * chunk_id, 2 * chunk_id + 1
        return {
            "dense": [np.full((1 + each % 2, 1), each) for each in ids],
            "sparse": scipy.sparse.eye(6).tocsr()[list(ids)],
        }


def test_a_users_deserializer_is_shuffled_whole():
    source = MinibatchSource(Chunks(), max_sweeps=1)
    minibatch = source.next_minibatch(100)
    ids = [int(sequence[0, 0]) for sequence in minibatch[source.streams.dense].as_sequences()]
    assert ids != sorted(ids) == list(range(6))
    assert minibatch[source.streams.sparse].asarray().argmax(-1).ravel().tolist() == ids
    assert source.next_minibatch(100) == {}


def test_what_reading_ahead_raises_keeps_its_type():
    class Failing(Chunks):
        is_broken = False

        def get_chunk(self, chunk_id):
            if self.is_broken and chunk_id == 2:
                raise KeyError("lost")
            return super().get_chunk(chunk_id)

    deserializer = Failing()
    source = MinibatchSource(deserializer, randomize=False)
    deserializer.is_broken = True
    source.next_minibatch(1)
    with pytest.raises(KeyError, match="lost"):
        source.next_minibatch(100)


def test_a_position_survives_plain_python():
    import json

    pathlib.Path("data").write_text("".join(f"|x {i}\n" for i in range(20)))
    first, second = (MinibatchSource(C.io.CTFDeserializer("data", StreamDefs(x=StreamDef("x", 1)))) for _ in range(2))
    first.next_minibatch(7)
    second.current_position = json.loads(json.dumps(first.get_checkpoint_state()))
    assert [each.asarray().tolist() for each in first.next_minibatch(5).values()] == [
        each.asarray().tolist() for each in second.next_minibatch(5).values()
    ]


def test_images_train_a_convnet():
    random = np.random.default_rng(0)
    for number in range(32):
        pixels = random.integers(0, 100, (12, 12, 3), np.uint8)
        pixels[(slice(None, None, 2), slice(None))[:: 1 - 2 * (number % 2)]] += 150
        PIL.Image.fromarray(pixels).save(f"{number}.png")
    pathlib.Path("map").write_text("".join(f"{number}.png\t{number % 2}\n" for number in range(32)))
    steps = [
        C.io.transforms.crop("randomside", crop_size=8),
        C.io.transforms.scale(8, 8, 3),
        C.io.transforms.color(0.1),
    ]
    source = MinibatchSource(
        C.io.ImageDeserializer("map", StreamDefs(x=StreamDef("image", transforms=steps), y=StreamDef("label", 2)))
    )

    x, y = C.input_variable((3, 8, 8)), C.input_variable(2)
    scores = C.layers.Sequential(
        [C.layers.Convolution2D(3, 8, C.relu), C.layers.GlobalMaxPooling(), C.layers.Dense(2)]
    )(x / 128 - 1)
    criterion = C.combine([C.cross_entropy_with_softmax(scores, y), C.classification_error(scores, y)])
    feed = {x: source.streams.x, y: source.streams.y}
    criterion.train(source, 16, None, feed, [C.momentum_sgd(scores.parameters, 0.2, 0.9)], max_samples=1600)
    assert criterion.test(source, 16, None, feed).metric == 0


def test_speech():
    frames = np.arange(6, dtype=">f4")
    pathlib.Path("a.fea").write_bytes(struct.pack(">iihh", 3, 100000, 8, 9) + frames.tobytes())
    pathlib.Path("list").write_text("a.fea=a.fea[0,2]\n")
    pathlib.Path("states").write_text("s\nt\n")
    pathlib.Path("labels").write_text('#!MLF!#\n"a.lab"\n0 100000 t\n100000 300000 s\n.\n')
    features = C.io.HTKFeatureDeserializer(StreamDefs(x=StreamDef(shape=2, context=(1, 0), scp="list")))
    labels = C.io.HTKMLFDeserializer("states", StreamDefs(y=StreamDef(shape=2, mlf="labels")))
    source = MinibatchSource([features, labels], randomize=False)
    minibatch = source.next_minibatch(3)
    assert minibatch[source.streams.x].asarray().tolist() == [[[0, 1, 0, 1], [0, 1, 2, 3], [2, 3, 4, 5]]]
    assert minibatch[source.streams.y].asarray().tolist() == [[[0, 1], [1, 0], [1, 0]]]


def test_workers_share_data_in_memory():
    shares = []
    for rank in range(2):
        source = C.io.MinibatchSourceFromData({"x": np.arange(5)}, max_samples=C.io.FULL_DATA_SWEEP)
        shares.append(
            [[part.asarray().tolist() for part in source.next_minibatch(4, 2, rank).values()] for _ in range(3)]
        )
    assert shares == [[[[0, 2]], [[4]], []], [[[1, 3]], [], []]]
