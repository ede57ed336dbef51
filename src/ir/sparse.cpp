#include "ir/sparse.h"

#include <algorithm>

namespace CNTK::ir {
namespace {

// Each entry's position in the dense matrix.
Value Positions(const Sparse& x) {
    return Table(
        x.rows.Owner(), "sparse-positions", x.rows.Dims(), {x.rows, x.columns}, {x.shape[0]}, [](HostCall& call) {
            std::ranges::transform(
                call.In<Index>(0), call.In<Index>(1), call.Out<Index>().begin(),
                [&](Index row, Index column) { return row < 0 || column < 0 ? -1 : row + call.Size(0) * column; });
        });
}

Value Zeros(const Value& like, Shape shape) { return Full(like.Owner(), {like.GetElement(), std::move(shape)}, 0); }

// Lists, for the gathered matrix, each entry's place in the old list and its new column.
void RenumberEntries(HostCall& call, const Dim& count) {
    const std::span<const Index> columns = call.In<Index>(0), indices = call.In<Index>(1);
    const Index columnsPerSample = call.Size(0);
    std::vector<std::vector<Index>> entriesOfSample(call.Size(1));
    for (Index entry = 0; entry < std::ssize(columns); ++entry)
        if (columns[entry] >= 0) entriesOfSample[columns[entry] / columnsPerSample].push_back(entry);

    std::vector<Index> entries, newColumns;
    for (Index sample = 0; sample < std::ssize(indices); ++sample) {
        if (indices[sample] < 0) continue;
        for (const Index entry : entriesOfSample[indices[sample]]) {
            entries.push_back(entry);
            newColumns.push_back(sample * columnsPerSample + columns[entry] % columnsPerSample);
        }
    }
    call.Bind(count, std::ssize(entries));
    std::ranges::copy(entries, call.Out<Index>(0).begin());
    std::ranges::copy(newColumns, call.Out<Index>(1).begin());
}

// Finds the distinct columns in several lists, and each entry's place among them.
void NumberColumns(HostCall& call, size_t lists, const Dim& count) {
    std::vector<Index> distinct;
    for (size_t list = 0; list < lists; ++list)
        std::ranges::copy_if(call.In<Index>(list), std::back_inserter(distinct),
                             [](Index column) { return column >= 0; });
    std::ranges::sort(distinct);
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    call.Bind(count, std::ssize(distinct));
    std::ranges::copy(distinct, call.Out<Index>(0).begin());
    for (size_t list = 0; list < lists; ++list) {
        std::ranges::transform(call.In<Index>(list), call.Out<Index>(list + 1).begin(), [&](Index column) -> Index {
            return column < 0 ? -1 : std::ranges::lower_bound(distinct, column) - distinct.begin();
        });
    }
}

// The sparse products that add up to `gradient`, or none if anything else contributes.
std::vector<Instruction> SparseTerms(const Value& gradient) {
    Program& program = gradient.Owner();
    std::vector<Instruction> terms;
    std::vector<ValueId> pending = {gradient.Id()};
    while (!pending.empty()) {
        const Instruction& producer = program.Producer(pending.back());
        pending.pop_back();
        const auto* map = std::get_if<MapOp>(&producer.op);
        if (producer.Is<ReshapeOp>() ||
            (map != nullptr && !map->steps.empty() && map->steps[0].function == Scalar::Add))
            pending.insert(pending.end(), producer.operands.begin(), producer.operands.end());
        else if (producer.op == Operation(ScatterOp{ScatterOp::Kind::SparseProduct}) &&
                 program.TypeOf(producer.results[0]) == gradient.GetType())
            terms.push_back(producer);
        else
            return {};
    }
    return terms;
}

}  // namespace

Value Densify(const Sparse& x) {
    Program& program = x.weights.Owner();
    const Value one = Full(program, {x.weights.GetElement(), {1, 1}}, 1);
    const Value flat = Scatter(ScatterOp::Kind::Add, Zeros(one, {1, Product(x.shape)}), one, Positions(x),
                               FullLike(x.rows, 0), x.weights);
    return Reshape(flat, x.shape);
}

Value SparseProduct(const Value& matrix, const Sparse& x) {
    matrix.Owner().Require(Requirement::Kind::Equal, x.shape[0], matrix[1],
                           "the size that the right operand contracts");
    const Value product = Scatter(ScatterOp::Kind::SparseProduct, Zeros(matrix, {matrix[0], x.ColumnCount()}), matrix,
                                  x.columns, x.rows, Convert(x.weights, matrix.GetElement()));
    return Reshape(product, Join(Shape{matrix[0]}, std::span(x.shape).subspan(1)));
}

Value SparseDot(const Sparse& x, const Value& dense) {
    dense.Owner().Require(Requirement::Kind::Equal, Product(dense.Dims()), Product(x.shape),
                          "the size of the dense operand");
    const Value dots =
        Scatter(ScatterOp::Kind::Add, Zeros(dense, {1, x.ColumnCount()}), Reshape(dense, {1, Product(x.shape)}),
                x.columns, Positions(x), Convert(x.weights, dense.GetElement()));
    return Reshape(dots, Collapsed(x.shape, {0}));
}

Sparse Gather(const Sparse& x, const Value& indices) {
    Program& program = indices.Owner();
    const Dim count = program.NewSymbol();
    const Shape sample = Leading(x.shape);
    const Type list{Element::Index, {count}};
    const std::vector<Value> lists =
        program.Emit(HostOp{"gather-entries", [count](HostCall& call) { RenumberEntries(call, count); }},
                     {x.columns, indices}, {list, list}, {Product(std::span(sample).subspan(1)), x.shape.back()});
    return {Append(sample, indices[0]), Gather(x.weights, lists[0]), Gather(x.rows, lists[0]), lists[1]};
}

std::optional<ColumnBlocks> AsColumnBlocks(const Value& gradient) {
    const std::vector<Instruction> terms = SparseTerms(gradient);
    if (terms.empty()) return std::nullopt;

    Program& program = gradient.Owner();
    const Dim count = program.NewSymbol();
    std::vector<Value> targets;
    std::vector<Type> types = {{Element::Index, {count}}};
    for (const Instruction& term : terms) {
        targets.push_back(program.Get(term.operands[2]));
        types.push_back(targets.back().GetType());
    }
    const auto number = [count, lists = terms.size()](HostCall& call) { NumberColumns(call, lists, count); };
    const std::vector<Value> numbered = program.Emit(HostOp{"touched-columns", number}, targets, std::move(types));

    Value blocks = Zeros(gradient, {gradient[0], count});
    for (size_t i = 0; i < terms.size(); ++i) {
        const auto operand = [&](size_t index) { return program.Get(terms[i].operands[index]); };
        blocks = Scatter(ScatterOp::Kind::Add, blocks, operand(1), numbered[i + 1], operand(3), operand(4));
    }
    return ColumnBlocks{blocks, numbered[0]};
}

}  // namespace CNTK::ir
