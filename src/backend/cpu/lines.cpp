#include "backend/cpu/lines.h"

#include <algorithm>

namespace CNTK::backend::cpu {

using ir::Index;

namespace {

// The i below `count` for which `first + i * step` lies within a line of that width.
Range Inside(Index first, Index step, Index count, Index width) {
    const auto howManyBefore = [&](Index place) {
        return std::min(count, DivideUp(std::max<Index>(place - first, 0), step));
    };
    return {howManyBefore(0), howManyBefore(width)};
}

}  // namespace

void Lines::Update(const Geometry& geometry) {
    if (geometry == m_geometry) return;
    m_geometry = {};  // In case this throws.
    Geometry rest = geometry;
    const auto takeFirst = [](std::vector<Index>& sizes) {
        const Index first = sizes.front();
        sizes.erase(sizes.begin());
        return first;
    };
    inputWidth = takeFirst(rest.input);
    outputWidth = takeFirst(rest.output);
    windowWidth = takeFirst(rest.window);
    stride = takeFirst(rest.strides);
    dilation = takeFirst(rest.dilations);
    padding = takeFirst(rest.padding);
    across.Update(std::move(rest));

    m_tapsAt.resize(outputWidth);
    for (Index x = 0; x < outputWidth; ++x) m_tapsAt[x] = Inside(InputAt(x, 0), dilation, windowWidth, inputWidth);
    m_endOfRun.assign(outputWidth, outputWidth);
    for (Index x = outputWidth - 1; x > 0; --x) m_endOfRun[x - 1] = m_tapsAt[x - 1] == m_tapsAt[x] ? m_endOfRun[x] : x;

    const auto areAll = [](const std::vector<Index>& sizes, Index value) {
        return std::ranges::count(sizes, value) == std::ssize(sizes);
    };
    m_isPointwise =
        Taps() == 1 && geometry.input == geometry.output && areAll(geometry.strides, 1) && areAll(geometry.padding, 0);
    m_geometry = geometry;
}

Range Lines::OutputsReaching(Range inputLines) const {
    const Index inputs = across.Inputs(), outputs = across.Outputs();
    const auto reaches = [&](Index line) {
        return std::ranges::any_of(across[line % outputs], [&](Index input) {
            const Index inBatch = line / outputs * inputs + input;
            return input != Windows::kPadding && inBatch >= inputLines.begin && inBatch < inputLines.end;
        });
    };
    Range lines = {inputLines.begin / inputs * outputs, DivideUp(inputLines.end, inputs) * outputs};
    while (lines.Size() > 0 && !reaches(lines.begin)) ++lines.begin;
    while (lines.Size() > 0 && !reaches(lines.end - 1)) --lines.end;
    return {lines.begin * outputWidth, lines.end * outputWidth};
}

}  // namespace CNTK::backend::cpu
