// A small graph for every operator, for the checks that all must pass.
#pragma once

#include <array>

#include "ops/op_tables.h"

namespace CNTK::test {

/// The operands of the table's rows. Each call makes a new one.
class RowOperands : public Bench {
public:
    explicit RowOperands(DataType elementType) : Bench(elementType) { drawsHalves = true; }

    Variable X() { return RandomSteps({4}); }
    Variable Positive() { return RandomBatch({4}, 3, 0.1, 0.9); }
    Variable Matrix() { return RandomBatch({3, 4}); }
    Variable Image() { return RandomBatch({4, 6, 4}); }
    Variable W(const NDShape& shape) { return RandomWeights(shape); }
    Variable Words() { return OneHotSteps(4, {{3, 0, 3}, {1}, {2, 2, 0, 1}}); }
    Variable Flags() { return GivenSteps({}, {{1, 0, 2}, {0}, {0, 1, 1, 0}}); }
    Variable Column(const Numbers& numbers) { return GivenBatch({1}, numbers); }

    /// The statistics are float, unless the graph is in double.
    FunctionPtr BatchNormalization(const Variable& x, size_t size, bool spatial) {
        const DataType wide = type == DataType::Double ? type : DataType::Float;
        const auto vector = [&] { return Array({size}, Draw(size, 0.5, 1.5), wide); };
        const std::array arrays = {vector(), vector(), vector(), vector()};
        return CNTK::BatchNormalization(x, Parameter(arrays[0]), Parameter(arrays[1]), Constant(arrays[2]),
                                        Constant(arrays[3]), Constant::Scalar(wide, 0.0), spatial);
    }
};

struct OperatorRow {
    const char* text;  ///< Its source, which names it in failures and shows which operators the table has.
    Variable (*build)(RowOperands&);
};

const std::vector<OperatorRow>& EveryOperator();

}  // namespace CNTK::test
