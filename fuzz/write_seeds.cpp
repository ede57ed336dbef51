// Writes sound inputs for the fuzzers to start from.
// Usage: write_seeds FOLDER
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "serialize/legacy_file.h"
#include "support/harness.h"
#include "support/speech_files.h"
#include "support/training.h"

namespace CNTK::fuzz {
namespace {

using test::Bytes;
using test::LegacyFile;
using test::MatrixBytes;
using test::ShapeBytes;
using test::U64;
using Files = std::vector<std::string>;

Files Models() {
    const auto weights = [](const NDShape& shape) { return Parameter(shape, DataType::Float, 0.5); };
    const auto one = [](const NDShape& shape) { return Constant(shape, DataType::Float, 1); };
    const Variable x = InputVariable({4}, DataType::Float), word = InputVariable({5}, true, DataType::Float);
    const Variable image = InputVariable({4, 4, 2}, DataType::Float, L"", {Axis::DefaultBatchAxis()});
    Files files;
    for (const FunctionPtr& model : {
             CrossEntropyWithSoftmax(Times(weights({4, 5}), word), x),
             Convolution(weights({3, 3, 2, 2}), image, {1, 1, 2}),
             Pooling(image, PoolingType::Max, {2, 2}, {2, 2}),
             BatchNormalization(image, weights({2}), weights({2}), one({2}), one({2}), one({}), true),
             Splice({Slice(image, {Axis(0), Axis(1)}, {1, 0}, {3, 4}), TransposeAxes(image, Axis(0), Axis(1))},
                    Axis(0)),
             ReduceSum(Reshape(Dropout(x, 0.5), {2, 2}), Axis(1)),
             Pad(x, PaddingMode::REFLECTPAD, {1}, {2}),
             TopK(x, 2),
             RandomSample(one({5}), 2, false),
             RandomSampleInclusionFrequency(one({5}), 2, false),
             NormalRandomLike(x),
             Sequence::BroadcastAs(Sequence::Last(FutureValue(x)), x),
             OptimizedRNNStack(x, weights({8, 8}), 2, 1),
         })
        files.push_back(BytesOf(model->Serialize()));
    return files;
}

// The exports of those, where they have one.
Files OnnxModels() {
    Files files;
    const std::wstring path = ScratchFile("model.onnx", "");
    for (const std::string& bytes : Models())
        if (Attempt([&] { Function::Deserialize(DictionaryFrom(bytes))->Save(path, ModelFormat::ONNX); }))
            files.push_back((std::ostringstream() << std::ifstream(std::filesystem::path(path)).rdbuf()).str());
    return files;
}

Files LegacyModels() {
    constexpr int kPlanar = 1;
    const Bytes geometry(ShapeBytes({2, 2, 1}), ShapeBytes({1}), ShapeBytes({1}), U64{1}, true, U64{1}, false,
                         ShapeBytes({0}), ShapeBytes({0}), 1, kPlanar, U64{0}, false, ShapeBytes({0}), false, false);
    const auto with = [](U64 version, const std::u16string& type, const std::vector<std::u16string>& inputs,
                         const Bytes& payload) {
        LegacyFile file = LegacyFile(version).Input(u"x", {2, 2, 1});
        file.Weights(u"w", {1, 4}, {1, 2, 3, 4}).Weights(u"b", {1, 1}, {1});
        return file.Node(type, u"y", inputs, payload).Output(u"y").Contents();
    };
    return {
        with(31, u"Times", {u"w", u"x"}, {U64{1}, -1}),
        with(31, u"Convolution", {u"w", u"x"}, {geometry, false, ShapeBytes({1})}),
        with(4, u"Convolution", {u"w", u"x"}, {U64{2}, U64{2}, U64{1}, U64{1}, 1, kPlanar, false, U64{0}}),
        with(31, u"Pooling", {u"x"}, geometry),
        with(31, u"MaxUnpooling", {u"b", u"x"}, geometry),
        with(4, u"MaxPooling", {u"x"}, {2, kPlanar, U64{1}, U64{2}, U64{1}}),
        with(31, u"ROIPooling", {u"x", u"w"}, {ShapeBytes({1, 1}), 1, 1.0}),
        with(31, u"Crop", {u"x", u"x"}, {0.0, 0.0}),
        with(12, u"BatchNormalization", {u"x", u"b", u"b", u"b", u"b"}, {true, 9.0, 0.0, kPlanar, U64{0}, 0.0, true}),
        with(4, u"BatchNormalization", {u"x", u"b", u"b", u"b", u"b"}, {0x10002, 0, true, true, 0.9, kPlanar, U64{0}}),
        with(31, u"Mean", {u"x"}, {true, MatrixBytes(4, {1, 2, 3, 4})}),
        with(31, u"PerDimMeanVarNormalization", {u"x", u"b", u"b"}, {}),
        with(31, u"Slice", {u"x"}, {1, U64{0}, U64{2}, 1, 2}),
        with(31, u"Reshape", {u"x"}, {1, 3, ShapeBytes({0, 2})}),
        with(31, u"TransposeDimensions", {u"x"}, {0, 0, U64{3}, U64{1}, U64{0}, U64{2}}),
        with(31, u"ReduceElements", {u"x"}, {1, 2, u"Sum", true}),
        with(31, u"RowStack", {u"x", u"x"}, 1),
        with(16, u"Dropout", {u"x"}, {7, U64{0}}),
        with(31, u"RandomSample", {u"w"}, {true, U64{2}, U64{7}, U64{0}}),
        with(31, u"OptimizedRNNStack", {u"w", u"b"}, {U64{0}, U64{1}, U64{1}, u"rnnTanh", -1}),
        with(31, u"EditDistanceError", {u"x", u"x"}, {1.0F, 1.0F, 1.0F, true, U64{1}, U64{0}}),
        with(31, u"ForwardBackward", {u"x", u"x"}, {-1, U64{0}}),
        with(31, u"Clip", {u"b", u"b", u"x"}, {}),
        with(31, u"CrossEntropyWithSoftmax", {u"x", u"x"}, {}),
        with(31, u"FutureValue", {u"x", u"b"}, {1, ShapeBytes({2, 2, 1}), 0.0F}),
        with(31, u"Where", {u"b"}, u"axis"),
        LegacyFile(1)
            .Node(u"InputValue", u"x", {}, {U64{1}, U64{0}, U64{1}, U64{1}, U64{1}})
            .Node(u"Delay", u"past", {u"y"}, {1, U64{1}, U64{0}})
            .Node(u"Plus", u"y", {u"x", u"past"})
            .Output(u"y")
            .Contents(),
    };
}

Files Checkpoints() {
    Training training;
    Files files;
    for (int step = 0; step < 3; ++step, training.Step()) files.push_back(BytesOf(training.Checkpoint()));
    return files;
}

Files Texts() {
    return {"7 |a 1 -2.5 +3e-7 |b 12:1 999:5. |# note\n7 |b 40:1 |a 0\n8 |b 5:1 |a 1 0 |other 1\n",
            "\xEF\xBB\xBF|a 1 2 3\t|b\r\n\r\n|b 0:0.12345678901234567890 |a 4 5 6"};
}

// Two equal chunks of one sequence, which has two steps of a dense stream of floats and a sparse one of doubles.
Files Binaries() {
    constexpr U64 kMark = 0x636e746b5f62696e;
    const Bytes prefix(kMark, 1), chunk(2, 2, 1.0F, 2.0F, 2, 2, 7.0, 8.0, 0, 2, 1, 1);
    const U64 first = prefix.data.size(), second = first + chunk.data.size(), header = second + chunk.data.size();
    const Bytes streams('\0', 1, 'a', '\0', 1, '\1', 1, 'b', '\1', 3);
    return {Bytes(prefix, chunk, chunk, kMark, 2, 2, streams, first, 1, 2, second, 1, 2, header).data};
}

Files SpeechFiles() {
    Files files;
    for (char file = 0; const SpeechFile& sound : SoundSpeechFiles()) files.push_back(file++ + sound.bytes);
    // Compressed and big-endian: the header, two scales, two offsets and the frames.
    const std::string header("\0\0\0\x09\0\x01\x86\xA0\0\x04\x04\x06", 12);
    files.push_back('\0' + header + std::string(16, '\x40') + std::string(20, '\x01'));
    return files;
}

void Write(const std::filesystem::path& folder, const Files& files) {
    std::filesystem::create_directories(folder);
    for (size_t i = 0; i < files.size(); ++i)
        std::ofstream(folder / ("seed-" + std::to_string(i)), std::ios::binary) << files[i];
}

}  // namespace
}  // namespace CNTK::fuzz

int main(int count, char** arguments) {
    using namespace CNTK::fuzz;
    if (count != 2) {
        std::cerr << "Usage: write_seeds FOLDER\n";
        return 2;
    }
    const std::filesystem::path folder = arguments[1];
    Write(folder / "model_v2", Models());
    Write(folder / "model_v1", LegacyModels());
    Write(folder / "onnx", OnnxModels());
    Write(folder / "checkpoint", Checkpoints());
    Write(folder / "ctf", Texts());
    Write(folder / "cbf", Binaries());
    Write(folder / "speech", SpeechFiles());
}
