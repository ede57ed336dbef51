#include "backend/cpu/map_plan.h"

#include <algorithm>
#include <cstdlib>

#include "backend/parallel.h"

namespace CNTK::backend::cpu {

using namespace ir;

namespace {

// With no larger a stride, a walk uses enough of each cache line.
constexpr Index kNearStride = 2;

// The tensor whose memory order the walk follows: a full result if there is one, else a full operand.
const Tensor& Guide(const MapOp& op, const Launch& launch) {
    for (size_t i = 0; i < op.results.size(); ++i)
        if (!op.results[i].summed) return launch.results[i];
    const auto repeatedAxes = [](const Tensor& tensor) {
        return std::count(tensor.strides.begin(), tensor.strides.begin() + tensor.rank, 0);
    };
    return *std::ranges::min_element(launch.operands, {}, repeatedAxes);
}

// The axis, other than the first, along which some tensor's numbers are adjacent. Tiles must be tall along it, or they
// would use one number of each cache line.
std::span<int>::iterator FindCrossing(const MapOp& op, const Launch& launch, std::span<int> axes) {
    const size_t operands = launch.operands.size();
    for (size_t i = 0; axes.size() > 1 && i < operands + launch.results.size(); ++i) {
        if (i >= operands && op.results[i - operands].summed) continue;
        const auto& strides = (i < operands ? launch.operands[i] : launch.results[i - operands]).strides;
        const auto found = std::ranges::find(axes, 1, [&](int axis) { return strides[axis]; });
        if (std::abs(strides[axes[0]]) > kNearStride && found != axes.end()) return found;
    }
    return axes.end();
}

Index SumStride(const Tensor& result, int axis) {
    Index stride = result.sizes[axis] == 1 ? 0 : 1;
    for (int inner = 0; inner < axis; ++inner) stride *= result.sizes[inner];
    return stride;
}

}  // namespace

void MapPlan::Reset(const MapOp& op, const Launch& launch) {
    m_strides.resize(launch.operands.size() + launch.results.size());
    const Tensor& guide = Guide(op, launch);
    std::array<int, kMaxRank> axes{};
    size_t count = 0;
    for (int axis = 0; axis < guide.rank; ++axis) {
        if (guide.sizes[axis] == 1) continue;
        size_t place = count++;
        for (; place > 0 && std::abs(guide.strides[axes[place - 1]]) > std::abs(guide.strides[axis]); --place)
            axes[place] = axes[place - 1];
        axes[place] = axis;
    }

    const auto walked = std::span(axes).first(count);
    const auto crossing = FindCrossing(op, launch, walked);
    if (crossing != walked.end()) std::rotate(walked.begin() + 1, crossing, crossing + 1);

    m_rank = 0;
    for (const int axis : walked) AddAxis(op, launch, axis);
    for (; m_rank < 2; ++m_rank) {
        m_sizes[m_rank] = 1;
        for (Strides& strides : m_strides) strides[m_rank] = m_rank == 0 ? 1 : 0;
    }
    SizeTiles(op, crossing != walked.end());
}

void MapPlan::SizeTiles(const MapOp& op, bool transposes) {
    constexpr Index kUsual = kMaxTileElements / 2, kVector = kVectorBytes / sizeof(float);
    // A sum down the columns saves work with each row that a tile has, and most if that is all of them.
    constexpr Index kTransposedRows = 64, kFewRows = 16;
    m_goesDown = false;
    for (size_t i = 0; i < op.results.size(); ++i)
        m_goesDown |= op.results[i].summed && SumsColumns(m_strides.size() - op.results.size() + i);
    Index rows = transposes ? kTransposedRows : !m_goesDown ? 1 : m_sizes[1] <= kFewRows ? kFewRows : kGroupVectors / 2;
    rows = std::clamp<Index>(m_sizes[1], 1, rows);
    const Index columns = std::max<Index>(m_sizes[0], 1);

    // Long rows are cut evenly, at whole groups. The rest of a row takes a group's vectors from as many rows.
    m_steps.fill(1);
    static_assert(kTransposedRows * kGroupVectors * kVector <= kMaxTileElements);
    const Index group = (transposes ? kGroupVectors : kMostGroupVectors) * kVector;
    const Index widest = std::max(group, kUsual / rows / group * group);
    m_steps[0] = std::min(columns, DivideUp(DivideUp(columns, DivideUp(columns, widest)), group) * group);
    // Partial sums take whole vectors.
    const bool hasSums = std::ranges::any_of(op.results, &MapOp::Result::summed);
    const Index width = hasSums ? DivideUp(m_steps[0], kVector) * kVector : m_steps[0];
    const Index fitting = std::max(rows, kUsual / width), grouped = DivideUp(fitting, kGroupVectors) * kGroupVectors;
    m_steps[1] = grouped * width <= kMaxTileElements ? grouped : fitting;
    m_tileCount = 1;
    for (int axis = 0; axis < m_rank; ++axis) m_tileCount *= DivideUp(m_sizes[axis], m_steps[axis]);
}

bool MapPlan::EndsSumsInOneTile(size_t tensor) const {
    for (int axis = 0; axis < m_rank; ++axis)
        if (m_strides[tensor][axis] == 0 && m_sizes[axis] > m_steps[axis]) return false;
    return m_tileCount > 0;
}

Index MapPlan::StagingCost() const {
    constexpr Index kEach = 4;
    return kEach *
           std::ranges::count_if(m_strides, [](const Strides& strides) { return strides[0] != 0 && strides[0] != 1; });
}

// Appends an axis, or merges it with the last if every tensor runs on evenly from one to the other.
void MapPlan::AddAxis(const MapOp& op, const Launch& launch, int axis) {
    const size_t operands = launch.operands.size();
    bool merges = m_rank > 0;
    for (size_t i = 0; i < m_strides.size(); ++i) {
        Index& stride = m_strides[i][m_rank];
        if (i < operands)
            stride = launch.operands[i].strides[axis];
        else
            stride = op.results[i - operands].summed ? SumStride(launch.results[i - operands], axis)
                                                     : launch.results[i - operands].strides[axis];
        merges = merges && stride == m_strides[i][m_rank - 1] * m_sizes[m_rank - 1];
    }
    if (merges)
        m_sizes[m_rank - 1] *= launch.operands[0].sizes[axis];
    else
        m_sizes[m_rank++] = launch.operands[0].sizes[axis];
}

MapPlan::Position MapPlan::Start(Index tile) const {
    Position position{};
    for (int turn = 0; tile > 0; ++turn) {
        const int axis = AxisAt(turn);
        const Index tiles = DivideUp(m_sizes[axis], m_steps[axis]);
        position[axis] = tile % tiles * m_steps[axis];
        tile /= tiles;
    }
    return position;
}

void MapPlan::Advance(Position& position) const {
    for (int turn = 0; turn < m_rank; ++turn) {
        const int axis = AxisAt(turn);
        position[axis] += m_steps[axis];
        if (position[axis] < m_sizes[axis]) return;
        position[axis] = 0;
    }
}

}  // namespace CNTK::backend::cpu
