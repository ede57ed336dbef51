// A broken instruction for each rule of each kind.
#include "programs.h"

namespace CNTK::ir::test {
namespace {

struct Broken {
    Operation op;
    std::vector<Type> operands, results;
    Shape sizes;
    const char* rule;
};

Type D(Shape shape) { return {Element::Double, std::move(shape)}; }
Type F(Shape shape) { return {Element::Float, std::move(shape)}; }
Type I(Shape shape) { return {Element::Index, std::move(shape)}; }
Type L(Shape shape = {6, 3, 2}) { return {Element::Layout, std::move(shape)}; }

// Each program has these three symbols. Whichever value first has one is its source.
Dim N(size_t number) { return Dim::Symbol(number); }

void ExpectRejected(const std::vector<Broken>& cases) {
    for (const Broken& broken : cases) {
        SCOPED_TRACE(Describe(broken.op));
        Program program;
        for (int symbol = 0; symbol < 3; ++symbol) program.NewSymbol();
        std::vector<Value> operands;
        operands.reserve(broken.operands.size());
        for (const Type& type : broken.operands) operands.push_back(program.AddInput(type));
        program.Emit(broken.op, operands, broken.results, broken.sizes);
        ExpectThrows<std::logic_error>([&] { Verify(program); },
                                       "in instruction " + std::to_string(operands.size()) + ", " + broken.rule);
    }
}

TEST(Verifier, RejectsBrokenEdgesAndViews) {
    const CustomGradientOp custom{[](const std::vector<Value>& dy, const std::vector<bool>&) { return dy; }};
    ExpectRejected({
        {InputOp{0}, {}, {D({2})}, {}, "its result must be the program's input"},
        {OutputOp{0}, {D({2})}, {}, {}, "its number must be below the count of outputs"},
        {LiteralOp{1}, {}, {D({2})}, {}, "a literal must be one number"},
        {LiteralOp{1}, {}, {{Element::Int8, {}}}, {}, "a literal of a narrow type must be zero"},
        {ReshapeOp{}, {D({2}), D({2})}, {D({2})}, {}, "the number of operands must be 1, but is 2"},
        {ReshapeOp{}, {D({2})}, {}, {}, "the number of results must be 1, but is 0"},
        {ReshapeOp{}, {D({2})}, {D({2})}, {7}, "the number of sizes must be 0, but is 1"},
        {ReshapeOp{}, {D({2})}, {F({2})}, {}, "a view must keep the element type"},
        {ReshapeOp{}, {D({2, N(0)})}, {D({3, N(0)})}, {}, "a reshape must keep the number of elements"},
        {ReshapeOp{}, {D({2})}, {D({-1, -2})}, {}, "no size may be negative"},
        {ReshapeOp{}, {L()}, {L()}, {}, "it must not treat a layout as a tensor"},
        {PermuteOp{{1, 1}}, {D({2, 2})}, {D({2, 2})}, {}, "its order must name each axis once"},
        {PermuteOp{{1, 0}}, {D({2, 3})}, {D({2, 3})}, {}, "the result must be [3 x 2], but is [2 x 3]"},
        {SliceOp{1, 1}, {D({4})}, {D({2})}, {0}, "its axis must exist"},
        {SliceOp{0, 0}, {D({4})}, {D({2})}, {0}, "its stride must not be zero"},
        {SliceOp{0, 1}, {D({4, 2})}, {D({2, 3})}, {0}, "the result must be [2 x 2]"},
        {SliceOp{0, 2}, {D({4})}, {D({2})}, {2}, "it must lie within its operand"},
        {SliceOp{0, -1}, {D({4})}, {D({2})}, {0}, "it must lie within its operand"},
        {BroadcastOp{}, {D({2})}, {D({4})}, {}, "it may only widen axes of size 1"},
        {ConcatOp{0}, {}, {D({2})}, {}, "it must have an operand"},
        {ConcatOp{0}, {D({1}), F({1})}, {D({2})}, {}, "operand 1 must be double, but is float[1]"},
        {ConcatOp{1}, {D({1}), D({1})}, {D({2})}, {}, "its axis must exist"},
        {ConcatOp{0}, {D({1, 2}), D({1, 3})}, {D({2, 2})}, {}, "a piece must be [1 x 2]"},
        {ConcatOp{0}, {D({1}), D({1})}, {D({3})}, {}, "the size of the joined axis must be 2"},
        {custom, {D({1})}, {D({2})}, {}, "its results must have the types of its first operands"},
        {CustomGradientOp{}, {D({1})}, {D({1})}, {}, "it must have a rule"},
    });
}

TEST(Verifier, RejectsBrokenArithmetic) {
    const MapOp add{{{Scalar::Add, {0, 1}}}, {{2}}}, sum{{}, {{0, true}}};
    const Type a = D({2, 3, 1}), b = D({3, 4, 1}), y = D({2, 4, 1});
    ExpectRejected({
        {add, {I({2}), I({2})}, {I({2})}, {}, "it must compute in float or double"},
        {add, {D({2}), D({1})}, {D({2})}, {}, "its operands must have one type"},
        {add, {D({2})}, {D({2})}, {}, "a function may only read earlier terms"},
        {add, {D({2}), D({2})}, {D({1})}, {}, "a result that is not summed must have the operands' type"},
        {MapOp{}, {D({2})}, {}, {}, "it must have a result"},
        {MapOp{{}, {{1}}}, {D({2})}, {D({2})}, {}, "each result must be one of its terms"},
        {sum, {D({4})}, {D({2})}, {}, "a sum must have the operands' type, with size 1"},
        {ReduceOp{}, {D({4})}, {D({})}, {}, "the result must have the operand's shape, with size 1"},
        {MatMulOp{}, {D({2, 3}), b}, {y}, {}, "operand 0 must have rank 3, but is double[2 x 3]"},
        {MatMulOp{}, {a, b}, {F({2, 4, 1})}, {}, "result 0 must be double"},
        {MatMulOp{}, {a, y}, {y}, {}, "the size that the right operand contracts must be 3, but is 2"},
        {MatMulOp{}, {a, b}, {a}, {}, "the result must be [2 x 4 x 1]"},
        {MatMulOp{}, {D({2, 3, 5}), D({3, 4, 6})}, {y}, {}, "the batches must be equal, or 1"},
        {MatMulOp{}, {a, b, D({2, 1, 1})}, {y}, {}, "the bias must be [2 x 4 x 1]"},
        {RandomOp{}, {I({1})}, {D({2})}, {}, "its key must be two indices"},
        {RandomOp{}, {I({2})}, {I({2})}, {}, "it must draw floats or doubles"},
        {ConvertOp{}, {D({2})}, {F({1, 2})}, {}, "a conversion must keep the shape"},
    });
}

TEST(Verifier, RejectsBrokenWindows) {
    const ConvolutionOp plain{{}, {1}, {1}};
    const PoolOp pool{{}, {1}}, back{{}, {1}, true};
    const Type x = D({5, 2, 7}), w = D({3, 2, 4}), y = D({3, 4, 7}), pooled = D({3, 2, 7});
    ExpectRejected({
        {ConvolutionOp{{}, {1}, {}}, {x, w}, {y}, {0}, "it must have as many dilations as strides"},
        {ConvolutionOp{{}, {0}, {1}}, {x, w}, {y}, {0}, "its strides, dilations and groups must be positive"},
        {ConvolutionOp{{}, {1}, {1}, 2}, {x, w}, {y}, {0}, "the number of x's channels must be 4, but is 2"},
        {ConvolutionOp{{}, {1}, {1}, 2}, {x, D({3, 1, 3})}, {D({3, 3, 7})}, {0}, "its groups must divide its maps"},
        {plain, {x, w}, {pooled}, {0}, "the number of y's maps must be 4"},
        {plain, {x, w}, {D({3, 4, 1})}, {0}, "the number of y's samples must be 7"},
        {PoolOp{{}, {0}}, {x}, {pooled}, {0, 3}, "its strides must be positive"},
        {pool, {x}, {pooled}, {0, 0}, "its window must not be empty"},
        {pool, {x}, {y}, {0, 3}, "the number of the result's channels must be 2"},
        {pool, {x}, {D({3, 2, 1})}, {0, 3}, "the number of the result's samples must be 7"},
        {back, {x, x, pooled}, {x}, {0, 3}, "dy must be [3 x 2 x 7]"},
        {back, {pooled, x, pooled}, {pooled}, {0, 3}, "dx must be [5 x 2 x 7]"},
    });
}

TEST(Verifier, RejectsBrokenMoves) {
    const Type x = D({2, 6}), three = I({3}), weights = D({3});
    ExpectRejected({
        {GatherOp{}, {x, I({}), D({2})}, {D({2})}, {}, "its indices must have one axis or two"},
        {GatherOp{}, {x, three, x}, {x}, {}, "the result must be [2 x 3]"},
        {GatherOp{}, {x, three, x}, {D({2, 3})}, {}, "the fill must be [2 x 3]"},
        {ShiftOp{0}, {x, I({6}), x, L()}, {x}, {}, "its offset must not be zero"},
        {ShiftOp{1}, {x, I({6}), D({1, 6}), L()}, {x}, {}, "its source and its boundary must have the result's type"},
        {ShiftOp{1}, {x, three, x, L()}, {x}, {}, "it must have the rows of its layout"},
        {ScatterOp{}, {x, x, three, three, weights}, {D({2, 3})}, {}, "the result must be [2 x 6]"},
        {ScatterOp{}, {x, D({1, 6}), three, three, weights}, {x}, {}, "the width of the source must be 2"},
        {ScatterOp{}, {x, x, three, I({4}), weights}, {x}, {}, "the list of source columns must be [3]"},
        {ScatterOp{}, {x, x, three, three, D({4})}, {x}, {}, "the list of weights must be [3]"},
        {RnnStackOp{{}, 0, 1}, {x, weights, L()}, {x}, {}, "its hidden size and its layers must be positive"},
        {RnnStackOp{{}, 2, 1, true}, {x, weights, L()}, {x}, {}, "the result must be [4 x 6]"},
        {RandomKeyOp{}, {}, {three}, {1}, "the key must be [2]"},
        {RandomKeyOp{}, {}, {I({2})}, {1}, "it must have a stream"},
        {HostOp{"empty"}, {}, {}, {}, "it must have a closure"},
        {HostOp{"flat"}, {}, {L({6})}, {}, "a layout must be [rows x steps x sequences]"},
    });
}

TEST(Verifier, RejectsBrokenSequenceTables) {
    const Type rows = I({6}), condition = D({1, 6}), fresh = L({N(0), N(1), 2});
    ExpectRejected({
        {table::SequenceOfRow{}, {L()}, {I({5})}, {}, "result 0 must be [6], but is [5]"},
        {table::DrawOfRow{}, {rows}, {rows}, {}, "operand 0 must be layout"},
        {table::CellOfRow{}, {L()}, {rows}, {}, "the number of sizes must be 1"},
        {table::ShiftedRow{0}, {L()}, {rows}, {}, "its offset must not be zero"},
        {table::SampleOfState{0}, {L()}, {rows}, {}, "its offset must not be zero"},
        {table::StepOfState{0}, {L(), L()}, {rows}, {}, "its offset must not be zero"},
        {table::MatchingStep{}, {L(), L({6, 3, 3})}, {rows}, {}, "the number of the second layout's sequences"},
        {table::RowOfCell{}, {L()}, {I({2, 3})}, {}, "result 0 must be [3 x 2]"},
        {table::OnlySteps{}, {L()}, {rows}, {}, "result 0 must be [2]"},
        {table::PackedIndex{}, {L(), I({2}), rows}, {rows}, {}, "the list of sequences must be [6]"},
        {table::RowsInBatchOrder{}, {L()}, {D({6})}, {}, "result 0 must be index"},
        {table::ConvolvedLengths{0}, {L()}, {I({1, 2})}, {1}, "its stride must be positive"},
        {table::LayOut{}, {}, {L()}, {3, 2}, "a size that it finds must be a symbol of its own"},
        {table::LayOut{}, {}, {fresh}, {3, 4}, "the number of the new layout's sequences must be 4"},
        {table::LayOut{}, {D({3})}, {fresh}, {3, 2}, "the number of lengths must be 2"},
        {table::Where{0}, {L(), condition}, {fresh, rows}, {}, "result 1 must be [n0]"},
        {table::OneStepEach{1}, {L(), condition}, {I({2})}, {}, "its epsilon must be at least 0 and below 1"},
        {table::OneStepEach{0}, {L(), D({2, 6})}, {I({2})}, {}, "its condition must be one number for each row"},
        {table::SameLayout{}, {L()}, {}, {}, "the number of operands must be 2"},
        {table::WholeSequences{}, {L()}, {rows}, {}, "the number of results must be 0"},
    });
}

TEST(Verifier, RejectsBrokenIndexTables) {
    const Type list = I({3}), x = D({3, 2}), picks = I({1, 2}), picked = D({1, 2}), images = D({4, 4, 1, 2});
    ExpectRejected({
        {table::Iota{}, {}, {I({2, 2})}, {}, "result 0 must have rank 1"},
        {table::Size{}, {}, {list}, {3}, "result 0 must have rank 0"},
        {table::CheckedRows{}, {list}, {I({2})}, {3}, "result 0 must be [3]"},
        {table::CheckedIndices{}, {x, F({})}, {x}, {}, "operand 1 must be double"},
        {table::NegativeSamples{-1}, {list}, {I({2, 3})}, {}, "its shift must not be negative"},
        {table::SparsePositions{}, {list, I({2})}, {list}, {5}, "the list of columns must be [3]"},
        {table::GatherEntries{}, {I({N(0)}), list}, {I({N(0)}), I({N(0)})}, {1, 3}, "a size that it finds must be"},
        {table::TouchedColumns{}, {list}, {I({N(0)}), I({2})}, {}, "result 1 must be [3]"},
        {table::Im2Col{}, {}, {I({2, 3})}, {4, 3, 2}, "the number of sizes must be 6"},
        {table::Im2Col{}, {}, {I({2, 3})}, {4, 3, 2, 0, 1, 0}, "its windows, strides and dilations must be positive"},
        {table::Im2Col{}, {}, {I({3, 2})}, {4, 3, 2, 1, 1, 0}, "result 0 must be [2 x 3]"},
        {table::Unpooling{}, {x}, {I({3, 2})}, {4, 3, 2, 1, 1, 0}, "the images must be [4 x 2]"},
        {table::RegionMaxima{}, {images, D({3, 1, 2})}, {I({2, 2, 1, 1, 2})}, {}, "the corners must be [4 x 1 x 2]"},
        {table::TopK{}, {picked}, {x, x}, {}, "it must take no more than axis 0 has"},
        {table::Pick{}, {D({}), picks}, {picked}, {1, 3}, "its source and its picks must have rows"},
        {table::Pick{}, {x, picks}, {x}, {1, 3}, "what is picked must be [1 x 2]"},
        {table::Pick{}, {D({3, 1}), picks}, {picked}, {1, 3}, "the number of the source's rows must be 2"},
        {table::Pick{}, {x, picks}, {picked}, {2, 3}, "the width of the picks must be 1"},
        {table::PutBack{}, {picked, picks}, {x}, {1, 2}, "the width of the source must be 3"},
    });
}

}  // namespace
}  // namespace CNTK::ir::test
