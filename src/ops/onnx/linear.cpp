// Products of matrices, and their determinants.
#include <algorithm>
#include <cmath>

#include "ops/math/equation.h"
#include "ops/onnx/node.h"
#include "tensor/dictionary_lists.h"

namespace CNTK::imported {
namespace {

Value Scaled(const Value& x, double factor) { return factor == 1 ? x : x * factor; }
Value TurnedIf(const Node& node, const wchar_t* key, const Value& x) {
    return node.Flag(key) && x.Rank() > 1 ? SwapAxes(x, 0, 1) : x;
}

Results GeneralProduct(Node& node) {
    const Value product =
        MatrixProduct(TurnedIf(node, L"transA", node[0]), TurnedIf(node, L"transB", node.Ranked(1, 2, 2)));
    const Value y = Scaled(product, node.Float(L"alpha", 1));
    const double beta = node.Float(L"beta", 1);
    return node.Has(2) && beta != 0 ? y + Spread(Scaled(node[2], beta), SizesOf(y)) : y;
}

// Each row meets every group, and the chosen results are picked. That spares a copy of the weights for each row.
Results GroupedProduct(Node& node) {
    const Value x = node.Ranked(0, 2, 2), weights = TurnedIf(node, L"transB", node.Ranked(1, 3, 3));
    const Dim &rows = x[1], &groups = weights[2];
    const Value chosen = InRange(node.Wide(2), groups);
    node.RequireEqual(chosen.Rank(), 2, "the rank of its indices");
    node.RequireEqual(chosen[1], rows, "the number of rows of its indices");
    const Value all = View(MatrixProduct(x, weights), {groups * rows, weights[0]});
    const Value y = Take(all, 0, chosen * Real(chosen, rows) + Counting(node.Program(), chosen[1], 1));
    return node.Has(3) ? y + Take(View(node[3], {groups, weights[0]}), 0, chosen) : y;
}

Results Einsum(Node& node) {
    if (node.Count() > ops::Equation::kMaxOperands)
        Reject("it may have at most {} operands.", ops::Equation::kMaxOperands);
    std::vector<Value> operands;
    std::vector<size_t> ranks;
    for (size_t i = 0; i < std::max<size_t>(node.Count(), 1); ++i) {
        operands.push_back(Reshape(node[i], Append(node[i].Dims(), 1)));
        ranks.push_back(node[i].Rank());
    }
    const Names text = detail::FromList<std::wstring>(node.Attribute(L"equation"));
    const Value y = ops::Equation(text.empty() ? "" : detail::Utf8(text[0]), ranks, true).Contract(operands, false);
    return Reshape(y, ir::Leading(y.Dims()));
}

// By elimination with partial pivoting.
double DeterminantOf(std::vector<double> matrix, Index size) {
    const auto row = [&](Index number) { return matrix.begin() + number * size; };
    double product = 1;
    for (Index step = 0; step < size && product != 0; ++step) {
        Index pivot = step;
        for (Index other = step; other < size; ++other)
            if (std::abs(row(other)[step]) > std::abs(row(pivot)[step])) pivot = other;
        if (pivot != step) std::swap_ranges(row(step), row(step + 1), row(pivot));
        product *= pivot != step ? -row(step)[step] : row(step)[step];
        for (Index other = step + 1; other < size; ++other)
            std::transform(row(other), row(other + 1), row(step), row(other),
                           [share = row(other)[step] / row(step)[step]](double a, double b) { return a - share * b; });
    }
    return product;
}

Results Determinants(Node& node) {
    const Value x = node.Ranked(0, 2);
    node.RequireEqual(x[0], x[1], "the number of columns");
    return OnHost(node, {x}, {Part(SizesOf(x), 0, x.Rank() - 2)}, [](ir::HostCall& call) {
        const Index size = call.Operand(0).sizes[0];
        for (const double* matrix = call.In<double>(0).data(); double& result : call.Out<double>()) {
            result = DeterminantOf({matrix, matrix + size * size}, size);
            matrix += size * size;
        }
    })[0];
}

}  // namespace

Rules LinearRules() {
    return {
        {L"MatMul", [](Node& n) -> Results { return MatrixProduct(n[0], n[1]); }},
        {L"Gemm", GeneralProduct},
        {L"GroupedMatMul", GroupedProduct},
        {L"Einsum", Einsum},
        {L"Det", Determinants},
    };
}

}  // namespace CNTK::imported
