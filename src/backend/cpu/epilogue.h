// The map of a fused instruction, which a product or a convolution applies to each block of its result.
#pragma once

#include "backend/backend.h"
#include "backend/cpu/chain.h"
#include "backend/cpu/map_code.h"
#include "backend/parallel.h"

namespace CNTK::backend::cpu {

/// For one launch. Without code it does nothing.
struct Epilogue {
    const MapCode* code = nullptr;
    std::span<const ir::Tensor> operands;  ///< The map's own.
    std::span<const ir::Tensor> results;   ///< The kernel's, and then the map's.
    ir::Index rows = 0;                    ///< Of the result as a matrix.
    ir::Index firstRow = 0, firstColumn = 0;

    explicit operator bool() const { return code != nullptr; }
    /// For a product that computes the part of the result from there on.
    Epilogue From(ir::Index row, ir::Index column) const {
        return {code, operands, results, rows, firstRow + row, firstColumn + column};
    }
    /// Any number of threads may call it at once, for blocks of their own.
    void Apply(Range blockRows, Range blockColumns) const;
    /// The same as a chain, if it is one, and takes the place of the kernel's own result. Otherwise an empty one.
    template <typename T>
    Chain<T> AsChain() const;
    /// For a method that has no blocks to offer.
    void ApplyToAll(int threads) const;
};

/// A kernel that applies an epilogue once to every element of its result.
class FusibleKernel : public Kernel {
public:
    void Run(const Launch& launch) final { RunWith(launch, {}); }
    virtual void RunWith(const Launch& launch, const Epilogue& epilogue) = 0;
};

std::unique_ptr<Kernel> Fuse(std::unique_ptr<FusibleKernel> kernel, const ir::FusedOp& op, size_t operandCount);

}  // namespace CNTK::backend::cpu
