#include "ops/lower_context.h"

#include <algorithm>
#include <numeric>

#include "ops/attention/decoding.h"

namespace CNTK::ops {

Operand Operand::Gathered(const ir::Value& rows, const ir::Value& newLayout) const {
    if (sparse) return {{}, newLayout, ir::Gather(*sparse, rows)};
    return {ir::Gather(dense, rows), newLayout};
}

// The operand whose rows the others adopt. All through a loop it is one and the same.
const Operand* LowerContext::Lead(const std::vector<Axis>& dynamicAxes) const {
    for (const std::vector<Variable>* candidates : {&std::as_const(m_lowering->cycleInputs), &Operands()})
        for (const Variable& candidate : *candidates)
            if (candidate.DynamicAxes() == dynamicAxes &&
                m_lowering->lowered.contains(m_lowering->graph.Resolve(candidate)))
                return &m_lowering->Of(candidate);
    return nullptr;
}

bool LowerContext::IsWithin(std::initializer_list<std::wstring_view> opNames) const {
    const detail::FlatGraph& graph = m_lowering->graph;
    for (const Function* block = graph.BlockAround(Node()); block != nullptr; block = graph.BlockAround(*block))
        if (std::ranges::count(opNames, block->OpName()) > 0) return true;
    return false;
}

Operand LowerContext::Matched(size_t index) const {
    ops::Operand operand = Raw(index);
    if (Operand(index).DynamicAxes().empty()) return operand;
    const ops::Operand& lead = *Lead(Operand(index).DynamicAxes());
    if (lead.layout)
        ir::RequireSameLayout(operand.layout, lead.layout);
    else
        RequireEqual(operand.Rows(), lead.Rows(), "the number of samples of " + detail::Describe(Operand(index)));

    operand.layout = lead.layout;
    if (operand.sparse)
        operand.sparse->shape.back() = lead.Rows();
    else
        operand.dense = ir::Reshape(operand.dense, ir::Append(ir::Leading(operand.Dims()), lead.Rows()));
    return operand;
}

ir::Value LowerContext::Indices(size_t index) const { return Convert(Matched(index).Dense(), ir::Element::Double); }

ir::Value LowerContext::Aligned(size_t index) const {
    const ir::Value value = Input(index);
    ir::Shape sample = ir::Leading(value.Dims());
    sample.resize(std::max(sample.size(), Output().Shape().Rank()), 1);
    return WithSample(value, sample);
}

ir::Axes LowerContext::StaticAxesOf(size_t index) const {
    ir::Axes axes(Rank(index));
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

ir::Value LowerContext::Layout() const {
    const ops::Operand* lead = Lead(Output().DynamicAxes());
    if (lead == nullptr || !lead->layout)
        Reject(
            "nothing gives the lengths of its sequences. A recurrence needs an input on its sequence axis, or an "
            "initial state with a dynamic axis.");
    return lead->layout;
}

ir::Shape LowerContext::SampleShapeInLoop() const {
    const NDShape& shape = Output().Shape();
    ir::Shape dims;
    for (size_t axis = 0; axis < shape.Rank(); ++axis) {
        if (detail::IsBound(shape[axis])) {
            dims.emplace_back(shape[axis]);
            continue;
        }
        const auto source = std::ranges::find_if(m_lowering->cycleInputs, [&](const Variable& input) {
            return input.Shape().Rank() == shape.Rank() && input.Shape()[axis] == NDShape::FreeDimension;
        });
        if (source == m_lowering->cycleInputs.end())
            Reject("nothing that enters its recurrence gives the size of axis {} of {}.", axis, shape);
        dims.push_back(m_lowering->Of(*source).Dims()[axis]);
    }
    return dims;
}

void LowerContext::WithAllOperands(const std::function<void(const LowerContext&)>& rest) const {
    if (!m_inLoop) return rest(*this);
    m_lowering->afterCycle.emplace_back([context = *this, rest, origin = Program().origin] {
        context.Program().origin = origin;
        rest(context);
    });
}

void LowerContext::Store(size_t index, const ir::Value& value, bool waitsForBackward) const {
    const Variable target = m_lowering->graph.Resolve(Operand(index));
    if (!detail::IsStored(target)) return;
    const ir::Value stored = ir::Convert(value, ir::StoredElement(target.GetDataType()));
    m_lowering->effects.push_back({target, Program().AddOutput(stored), waitsForBackward});
}

void LowerContext::RequireEqual(const ir::Dim& actual, const ir::Dim& wanted, std::string subject) const {
    Program().Require(ir::Requirement::Kind::Equal, actual, wanted, std::move(subject));
}

bool LowerContext::IsGenerated(const Variable& variable) const {
    return m_lowering->decoding != nullptr && variable.HasSequenceAxis() &&
           variable.DynamicAxes()[0] == m_lowering->decoding->axis;
}

void LowerContext::RequireNotGenerated(const Variable& variable) const {
    if (IsGenerated(variable))
        Reject("it looks at later steps of {}, which generation does not have yet.", detail::Describe(variable));
}

void LowerContext::RequireWholeSequences(const ir::Value& layout) const {
    if (m_lowering->mayContinue) ir::RequireWholeSequences(layout);
}

}  // namespace CNTK::ops
