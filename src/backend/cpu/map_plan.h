// How a map walks its tensors: which axes, in what order, and in tiles of what size.
#pragma once

#include <array>
#include <vector>

#include "backend/backend.h"
#include "backend/cpu/map_loops.h"

namespace CNTK::backend::cpu {

/// Axis 0 runs along a tile's columns and axis 1 along its rows; there are always at least these two.
class MapPlan {
public:
    using Strides = std::array<ir::Index, ir::kMaxRank>;
    using Position = std::array<ir::Index, ir::kMaxRank>;

    static constexpr ir::Index kMaxTileElements = 8192;

    /// Reuses the plan's memory, since loops plan at every step.
    void Reset(const ir::MapOp& op, const Launch& launch);

    /// Of the operands, then the results. A summed result's strides address its contiguous running sums.
    const Strides& StridesOf(size_t tensor) const { return m_strides[tensor]; }

    /// For a summed result: whether no two tiles add to the same sum.
    bool EndsSumsInOneTile(size_t tensor) const;

    /// For a summed result: whether a tile's columns each have a sum.
    bool SumsColumns(size_t tensor) const { return m_strides[tensor][0] != 0 && m_strides[tensor][1] == 0; }
    /// What the tensors that do not lie along the walk add to the cost of a map's code.
    ir::Index StagingCost() const;

    ir::Index TileCount() const { return m_tileCount; }
    /// The position of a tile's first element.
    Position Start(ir::Index tile) const;
    void Advance(Position& position) const;
    /// Whether the tile that follows another has the same columns of the next rows.
    static bool IsBelow(const Position& next, const Position& last) { return next[0] == last[0] && next[1] > last[1]; }

    TileSize SizeAt(const Position& position) const {
        return {std::min(m_steps[1], m_sizes[1] - position[1]), std::min(m_steps[0], m_sizes[0] - position[0])};
    }

    ir::Index Offset(size_t tensor, const Position& position) const {
        ir::Index offset = 0;
        for (int axis = 0; axis < m_rank; ++axis) offset += position[axis] * m_strides[tensor][axis];
        return offset;
    }

private:
    void AddAxis(const ir::MapOp& op, const Launch& launch, int axis);
    void SizeTiles(const ir::MapOp& op, bool transposes);

    int AxisAt(int turn) const { return m_goesDown && turn < 2 ? 1 - turn : turn; }

    int m_rank = 0;
    bool m_goesDown = false;  // Tiles follow each other down the columns, whose sums then stay near.
    Position m_sizes{}, m_steps{};
    ir::Index m_tileCount = 0;
    std::vector<Strides> m_strides;
};

}  // namespace CNTK::backend::cpu
