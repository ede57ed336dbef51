#include "cntk/ops/indexing.h"
#include "ops/family.h"
#include "ops/shape/indexing.h"

namespace CNTK {

using namespace ops;

namespace {

// Keeps sums of sizes far from overflow.
constexpr size_t kMaxMargin = INT_MAX;

struct Margins {
    std::vector<size_t> before, after;
    PaddingMode mode;

    explicit Margins(const detail::OpContext& op)
        : before(op.List<size_t>(L"paddingHead")), after(op.List<size_t>(L"paddingFoot")) {
        const size_t code = op.Get<size_t>(L"paddingMode");
        if (code > static_cast<size_t>(PaddingMode::SYMMETRICPAD)) op.Reject("there is no padding mode {}.", code);
        mode = static_cast<PaddingMode>(code);
        if (before.size() != op.Rank(0) || after.size() != op.Rank(0))
            op.Reject("it needs a margin before and after each axis of {}, but has {} and {}.", Describe(op.Operand(0)),
                      before.size(), after.size());
    }

    size_t Wider(size_t axis) const { return std::max(before[axis], after[axis]); }
    // How many elements at an edge are not mirrored.
    size_t Skipped() const { return mode == PaddingMode::REFLECTPAD ? 1 : 0; }
    size_t LeastSize(size_t axis) const {
        return mode == PaddingMode::CONSTANTPAD || Wider(axis) == 0 ? 0 : Wider(axis) + Skipped();
    }
};

Shapes InferPad(const InferContext& op) {
    const Margins margins(op);
    NDShape shape = op.Shape(0);
    for (size_t axis = 0; axis < shape.Rank(); ++axis) {
        if (margins.Wider(axis) > kMaxMargin || shape[axis] < margins.LeastSize(axis))
            op.Reject("a margin of {} is too wide for axis {} of {}.", margins.Wider(axis), axis,
                      Describe(op.Operand(0)));
        if (IsBound(shape[axis])) shape[axis] += margins.before[axis] + margins.after[axis];
    }
    return shape;
}

ir::Value Mirrored(const ir::Value& x, size_t axis, const Margins& margins) {
    const ir::Dim before = margins.before[axis], after = margins.after[axis], skipped = margins.Skipped();
    x.Owner().Require(ir::Requirement::Kind::AtLeast, x[axis], margins.LeastSize(axis), "the size of a mirrored axis");
    return ir::Concat(
        {ir::Slice(x, axis, skipped + before - 1, before, -1), x, ir::Slice(x, axis, x[axis] - skipped - 1, after, -1)},
        axis);
}

Lowered LowerPad(LowerContext& op) {
    const Margins margins(op);
    ir::Value x = op.Input(0);
    for (size_t axis = 0; axis < op.Rank(0); ++axis) {
        x = margins.mode == PaddingMode::CONSTANTPAD
                ? ir::Pad(x, axis, margins.before[axis], margins.after[axis], op.Get<double>(L"paddingConstantValue"))
                : Mirrored(x, axis, margins);
    }
    return x;
}

}  // namespace

constexpr OpDef ops::kPad{.name = L"Pad", .fileCode = 83, .arity = {1}, .infer = InferPad, .lower = LowerPad};

FunctionPtr Pad(const Variable& operand, PaddingMode mode, const std::vector<size_t>& before,
                const std::vector<size_t>& after, double fill, const std::wstring& name) {
    return Primitive(kPad, {operand},
                     Attributes(L"paddingHead", ToList(before), L"paddingFoot", ToList(after), L"paddingMode",
                                static_cast<size_t>(mode), L"paddingConstantValue", fill),
                     name);
}

}  // namespace CNTK
