// The inner loops of products with weights of eight bits, for the best instructions that the processor has.
//
// The instructions want bytes on both sides, so each column of floats is rounded to steps of its own, and written as
// one digit. A column whose outliers would leave too few steps for the rest gets two digits, and takes two products.
#pragma once

#include <array>

#include "backend/cpu/narrow_gemm.h"
#include "backend/strided.h"

namespace CNTK::backend::cpu {

/// Its numbers are `step` times the digits less their zeros.
struct QuantizedColumn {
    float step;
    float offset;  ///< What the weights' means add to each of its results.
    bool hasHighDigits;
    std::array<std::int32_t, 2> zeros, sums;  ///< Of the low digits, and of the high ones.
};

struct ColumnToQuantize {
    const float *numbers, *gains, *means;
    ir::Index count;
    bool isExact;
    float* scratch;  ///< These have room for whole chunks.
    std::array<Word*, 2> digits;
};

struct QuantizedTile {
    ir::Index rows, columns, depth;
    std::array<const Word*, 2> sums;  ///< Of the low digits, and of the high ones, if any column has those.
    const QuantizedColumn* ofColumn;
    const std::int32_t* rowSums;   ///< Of the packed weights. These three have kNarrowSide numbers.
    const std::int32_t* rowZeros;  ///< Null if all are zero.
    const float* scales;
    Matrix<const float> bias;
    Matrix<float> c;
};

struct QuantizedLoops {
    NarrowKernel kernel;
    NarrowKernel kernelForFewColumns;
    /// How many values each of two digits has. Without VNNI, x86 adds pairs of products in 16 bits, so the digits of
    /// two neighbours must not add up to more than 255. A column of one digit takes the finest steps that allow this.
    int base;
    QuantizedColumn (*quantize)(const ColumnToQuantize& column, int base);
    void (*store)(const QuantizedTile& tile, int base);
};

const QuantizedLoops& BestQuantizedLoops();

}  // namespace CNTK::backend::cpu
