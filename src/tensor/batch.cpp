#include "tensor/batch.h"

#include <algorithm>
#include <span>

#include "core/error.h"

namespace CNTK::detail {
namespace {

bool Fits(const NDShape& whole, const NDShape& sample) {
    if (whole.Rank() < sample.Rank() || whole.Rank() > sample.Rank() + 2) return false;
    return std::ranges::equal(
        std::span(whole.Dimensions()).first(sample.Rank()), sample.Dimensions(), [](size_t given, size_t wanted) {
            return given == wanted || wanted == NDShape::FreeDimension || wanted == NDShape::InferredDimension;
        });
}

const char* LikelyCause(const NDShape& whole, const NDShape& sample) {
    const std::vector<size_t> reversed(sample.Dimensions().rbegin(), sample.Dimensions().rend());
    if (Fits(whole, reversed)) return " The sample's axes are in reverse order.";
    const bool hasSingleNumbers = sample.Rank() == 1 && whole.Rank() > 0 && (whole[0] == 1 || whole.Rank() == 1);
    return hasSingleNumbers ? " If these are the numbers of classes, they must be made one-hot." : "";
}

void ReadMask(const NDMask& mask, Batch& batch) {
    if (mask.Shape().TotalSize() != batch.steps * batch.lengths.size())
        Reject("its mask {} does not cover {} steps of {} sequences.", mask.Shape(), batch.steps, batch.lengths.size());
    for (size_t sequence = 0; sequence < batch.lengths.size(); ++sequence) {
        const std::span cells(mask.DataBuffer() + sequence * batch.steps, batch.steps);
        const auto end = std::ranges::find(cells, MaskKind::Invalid);
        if (std::count(end, cells.end(), MaskKind::Invalid) != cells.end() - end)
            Reject("its mask has a hole in sequence {}; only the last steps may be invalid.", sequence);
        if (end != cells.begin() && std::find(cells.begin() + 1, end, MaskKind::SequenceBegin) != end)
            Reject("its mask begins a second sequence inside sequence {}.", sequence);
        batch.lengths[sequence] = end - cells.begin();
        batch.starts[sequence] = cells.empty() || cells[0] != MaskKind::Valid;
    }
}

}  // namespace

Batch ReadBatch(const Value& value, const NDShape& sample, size_t dynamicAxes) {
    const NDShape& whole = value.Shape();
    if (!Fits(whole, sample))
        Reject("its shape {} is not {} followed by at most steps and sequences.{}", whole, sample,
               LikelyCause(whole, sample));
    const size_t rank = sample.Rank(), extraAxes = whole.Rank() - rank;
    size_t steps = extraAxes > 0 ? whole[rank] : 1, sequences = extraAxes > 1 ? whole[rank + 1] : 1;
    if (dynamicAxes == 1 && extraAxes == 1) std::swap(steps, sequences);
    if (dynamicAxes < 2 && steps != 1)
        Reject("its shape {} has {} steps, but there is no sequence axis.", whole, steps);
    if (dynamicAxes == 0 && sequences != 1)
        Reject("its shape {} has {} samples, but there is no batch axis.", whole, sequences);

    Batch batch{whole.SubShape(0, rank), steps, std::vector<size_t>(sequences, steps),
                std::vector<bool>(sequences, true)};
    if (const NDMaskPtr mask = value.Mask()) ReadMask(*mask, batch);
    if (dynamicAxes < 2 && std::ranges::count(batch.lengths, 0) > 0)
        Reject("its mask hides a sample, but there is no sequence axis.");
    return batch;
}

NDMaskPtr MaskFor(const std::vector<size_t>& lengths, const std::vector<bool>& starts, size_t steps) {
    const bool allFull = std::ranges::all_of(lengths, [&](size_t length) { return length == steps; });
    if (allFull && std::find(starts.begin(), starts.end(), false) == starts.end()) return nullptr;
    auto mask = std::make_shared<NDMask>(NDShape{steps, lengths.size()});
    for (size_t sequence = 0; sequence < lengths.size(); ++sequence) {
        if (lengths[sequence] > 0 && (starts.empty() || starts[sequence])) mask->MarkSequenceBegin({0, sequence});
        mask->InvalidateSection({lengths[sequence], sequence}, {NDShape::InferredDimension, 1});
    }
    return mask;
}

}  // namespace CNTK::detail
