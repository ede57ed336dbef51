// Windows, and Fourier transforms as products with a matrix, which takes quadratic time. A complex tensor has its real
// and imaginary parts along its last axis.
#include <numbers>

#include "ops/onnx/node.h"

namespace CNTK::imported {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

// a - b cos(t) + c cos(2t)
Results CosineWindow(Node& node, double a, double b, double c) {
    const DataType type = node.TypeIn(L"output_datatype", DataType::Float);
    node.Expect(1, type);
    const Dim size = node.Size(0);
    node.RequireAtLeast(size, 0, "its size");
    const Value places = Counting(node.Program(), size);
    const Value angles = kTurn * places / Real(places, node.Flag(L"periodic", true) ? size : size - 1);
    return {a - b * Apply(Scalar::Cos, angles) + c * Apply(Scalar::Cos, 2 * angles), type};
}

Results HammingWindow(Node& node) {
    if (node.spec.opset < 29) return CosineWindow(node, 25.0 / 46, 21.0 / 46, 0);
    return CosineWindow(node, node.Float(L"alpha", 0.54), node.Float(L"beta", 0.46), 0);
}

// From [... x given x parts] to [... x wanted x 2], for a period of `length`.
Value Transformed(const Value& x, const Dim& wanted, const Dim& length, bool isInverse) {
    ir::Program& program = x.Owner();
    program.Require(ir::Requirement::Kind::AtLeast, length, 1, "the length of its transform");
    const Dim used = Smaller(x[1], length);
    const Value phases = Counting(program, used, 1) * Counting(program, wanted), period = Real(phases, length);
    const Value angles = Modulo(phases, period) * (isInverse ? kTurn : -kTurn) / period;
    const Value cosines = Like(Apply(Scalar::Cos, angles), x), sines = Like(Apply(Scalar::Sin, angles), x);
    const auto part = [&](Index number) { return At(Cut(x, x.Rank() - 2, 0, used), x.Rank() - 1, number); };
    Value real = MatrixProduct(part(0), cosines), imaginary = MatrixProduct(part(0), sines);
    if (Node::Fixed(x[0]) != 1) {
        real = real - MatrixProduct(part(1), sines);
        imaginary = imaginary + MatrixProduct(part(1), cosines);
    }
    return Joined({Trailed(real, 1), Trailed(imaginary, 1)}, x.Rank() - 1);
}

Results Fourier(Node& node) {
    const size_t rank = node.Ranked(0, 2).Rank();
    const size_t axis = AxisAmong(node.Has(2) ? node.Int(2) : node.Whole(L"axis", node.spec.opset < 20 ? 1 : -2), rank);
    Value x = Moved(node[0], axis, rank - 2);
    const bool isInverse = node.Flag(L"inverse"), isOneSided = node.Flag(L"onesided"),
               givesReal = isInverse && isOneSided;
    const Dim length = node.Has(1) ? node.Size(1)
                       : givesReal ? (x[1] - 1) * 2
                                   : x[1],
              half = FloorDivide(length, 2) + 1;
    if (givesReal) {
        // Each frequency stands for its mirror image too, unless it is its own.
        x = Cut(x, rank - 2, 0, Smaller(x[1], half));
        const Value frequencies = Like(Counting(node.Program(), x[1], 1), x);
        x = x * (2 - Equal(frequencies, 0) - Equal(2 * frequencies, Real(x, length)));
    }
    Value y = Transformed(x, isOneSided && !isInverse ? half : length, length, isInverse);
    if (isInverse) y = y / Real(y, length);
    return Moved(givesReal ? Cut(y, rank - 1, 0, 1) : y, rank - 2, axis);
}

Results ShortTimeFourier(Node& node) {
    const Value x = node.Ranked(0, 2, 3).Rank() == 2 ? Trailed(node[0], 1) : node[0];
    node.Expect(4, node.Type());
    const Dim step = node.Size(1), length = node.Has(3) ? node.Size(3) : node.Ranked(2, 1, 1)[0];
    node.RequireAtLeast(Smaller(step, length), 1, "its step and its frames' length");
    node.RequireAtLeast(x[1], length, "the length of its signal");
    const Value starts = Counting(node.Program(), FloorDivide(x[1] - length, step) + 1, 1);
    Value frames = Take(x, 1, starts * Real(starts, step) + Counting(node.Program(), length));
    if (node.Has(2)) frames = frames * View(node[2], {length, 1});
    return Transformed(frames, node.Flag(L"onesided", true) ? FloorDivide(length, 2) + 1 : length, length, false);
}

}  // namespace

Rules SignalRules() {
    return {
        {L"HannWindow", [](Node& n) { return CosineWindow(n, 0.5, 0.5, 0); }},
        {L"BlackmanWindow", [](Node& n) { return CosineWindow(n, 0.42, 0.5, 0.08); }},
        {L"HammingWindow", HammingWindow},
        {L"DFT", Fourier},
        {L"STFT", ShortTimeFourier},
    };
}

}  // namespace CNTK::imported
