// Outside a recurrence, the user's code sees each variable as one padded Value. Inside, it is called at every step, and
// sees that step as a batch of sequences of length 1. A ticket names the BackPropState that a call left behind.
#include "network/user_function.h"

#include <algorithm>

#include "network/boundary.h"
#include "network/user_call.h"

namespace CNTK::network {
namespace {

using detail::Describe;

class UserLowerer {
public:
    explicit UserLowerer(const ops::LowerContext& op)
        : m_op(op), m_program(op.Program()), m_call{&op.Node(), op.IsTraining(), op.InLoop()} {
        if (op.InLoop()) m_loopLayout = op.Layout();
    }

    ops::Lowered Run() && {
        std::vector<ir::Value> inputs(m_op.Operands().size());
        for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = Present(i);
        std::vector<ir::Type> types;
        for (const Variable& output : detail::OutputsOf(m_op.Node())) types.push_back(TypeOf(output));
        const size_t count = types.size();
        types.push_back({ir::Element::Index, m_loopLayout ? ir::Shape{RowsOf(m_loopLayout)} : ir::Shape{1}});

        const ir::HostOp forward{.name = "user-forward",
                                 .call = [call = m_call](ir::HostCall& host) { call.Forward(host); },
                                 .rowWise = true};
        std::vector<ir::Value> results = m_program.Emit(forward, Joined(m_layouts, inputs), types);
        const ir::Value tickets = results.back();
        results.pop_back();
        types.pop_back();
        results = m_program.Emit(ir::CustomGradientOp{GradientRule(inputs, results, tickets)}, Joined(results, inputs),
                                 types);

        std::vector<ops::Operand> outputs;
        outputs.reserve(count);
        for (size_t i = 0; i < count; ++i) outputs.push_back(Receive(results[i], i));
        return outputs;
    }

private:
    static std::vector<ir::Value> Joined(std::vector<ir::Value> first, const std::vector<ir::Value>& second) {
        first.insert(first.end(), second.begin(), second.end());
        return first;
    }

    ir::Value Present(size_t index) {
        const Variable& variable = m_op.Operand(index);
        ops::Operand operand = m_op.Matched(index);
        m_call.operandLayouts.push_back(operand.layout && !m_loopLayout ? m_layouts.size() : ir::kNone);
        if (operand.layout && !m_loopLayout) m_layouts.push_back(operand.layout);
        if (!m_loopLayout || variable.DynamicAxes().empty()) return AsValueLaysItOut(operand, variable);

        if (operand.layout) {
            ir::RequireSameLayout(operand.layout, m_loopLayout);
        } else {
            m_op.RequireEqual(operand.Rows(), SequencesOf(m_loopLayout),
                              "the number of samples of " + Describe(variable));
            operand = operand.Gathered(SequenceOfRow(m_loopLayout), {});
        }
        const ir::Shape sample = ir::Leading(operand.Dims());
        return AsValueLaysItOut(
            {Reshape(operand.Dense(), Append(operand.layout ? Append(sample, 1) : sample, RowsOf(m_loopLayout)))},
            variable);
    }

    ir::Type TypeOf(const Variable& output) {
        const std::vector<Axis>& axes = output.DynamicAxes();
        const auto source = std::ranges::find(m_op.Operands(), axes, &Variable::DynamicAxes);
        const size_t index = source - m_op.Operands().begin();
        if (!axes.empty() && source == m_op.Operands().end())
            m_op.Reject("{} must have the dynamic axes of an operand, or none.", Describe(output));
        if (m_loopLayout && (axes.size() != 2 || output.Shape().HasUnboundDimension()))
            m_op.Reject("inside a recurrence, {} must be a sequence of a definite shape.", Describe(output));
        m_call.outputLayouts.push_back(axes.empty() ? ir::kNone : m_call.operandLayouts[index]);

        ir::Shape dims;
        for (const size_t size : output.Shape().Dimensions())
            dims.push_back(detail::IsBound(size) ? size : m_program.NewSymbol());
        m_call.outputSamples.push_back(dims);
        if (m_loopLayout)
            dims.insert(dims.end(), {1, RowsOf(m_loopLayout)});
        else if (axes.size() == 2)
            dims.insert(dims.end(), {StepsOf(m_op.Matched(index).layout), SequencesOf(m_op.Matched(index).layout)});
        else if (axes.size() == 1)
            dims.push_back(m_op.Matched(index).Rows());
        return {ir::StoredElement(output.GetDataType()), dims};
    }

    ops::Operand Receive(const ir::Value& result, size_t index) const {
        if (m_loopLayout)
            return AsProgramLaysItOut(Reshape(result, Append(m_call.outputSamples[index], RowsOf(m_loopLayout))),
                                      m_op.Output(index), {});
        const size_t layout = m_call.outputLayouts[index];
        return AsProgramLaysItOut(result, m_op.Output(index), layout == ir::kNone ? ir::Value() : m_layouts[layout]);
    }

    decltype(ir::CustomGradientOp::rule) GradientRule(const std::vector<ir::Value>& inputs,
                                                      const std::vector<ir::Value>& results,
                                                      const ir::Value& tickets) const {
        return [=, call = m_call, layouts = m_layouts](std::vector<ir::Value> roots, const std::vector<bool>& wanted) {
            for (size_t i = 0; i < roots.size(); ++i)
                if (!roots[i]) roots[i] = FullLike(results[i], 0);
            const std::vector<size_t> asked = call.FirstMentions(wanted);
            std::vector<ir::Type> types;
            for (const size_t operand : asked) {
                types.push_back(inputs[operand].GetType());
                if (call.GetsShares(operand)) types.back().shape.push_back(tickets[0]);
            }
            const ir::HostOp backward{.name = "user-backward",
                                      .call = [call, asked](ir::HostCall& host) { call.Backward(host, asked); },
                                      .rowWise = true};
            const std::vector<ir::Value> found =
                tickets.Owner().Emit(backward, Joined(Joined(layouts, roots), {tickets}), types);
            std::vector<ir::Value> gradients(inputs.size());
            for (size_t i = 0; i < asked.size(); ++i) gradients[asked[i]] = found[i];
            return gradients;
        };
    }

    const ops::LowerContext& m_op;
    ir::Program& m_program;
    UserCall m_call;
    ir::Value m_loopLayout;
    std::vector<ir::Value> m_layouts;
};

}  // namespace

ops::Lowered LowerUserFunction(const ops::LowerContext& op) { return UserLowerer(op).Run(); }

}  // namespace CNTK::network
