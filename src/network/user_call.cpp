#include "network/user_call.h"

#include <algorithm>

#include "graph/function_state.h"
#include "graph/user_code.h"
#include "network/boundary.h"

namespace CNTK::network {

using namespace detail;
using ir::Index;
namespace {

// What the user's Forward returned, for its Backward.
struct KeptState final : ir::KeptObject {
    explicit KeptState(BackPropStatePtr kept) : state(std::move(kept)) {}
    BackPropStatePtr state;
};

size_t LayoutCount(const UserCall& user) {
    return user.operandLayouts.size() - std::ranges::count(user.operandLayouts, ir::kNone);
}

// A copy, since the user may keep it.
ValuePtr CopyAsValue(const ir::HostCall& call, const ir::Tensor& tensor, size_t layout) {
    return Borrowed(tensor, layout == ir::kNone ? nullptr : &call.Layout(layout), DeviceDescriptor::CPUDevice())
        ->DeepClone();
}

ir::Tensor Rows(ir::Tensor tensor, Index first, Index count) {
    tensor.data += first * tensor.strides[tensor.rank - 1] * static_cast<Index>(SizeOf(tensor.element));
    tensor.sizes[tensor.rank - 1] = count;
    return tensor;
}

void CopyResult(const ValuePtr& value, const ir::Tensor& destination, const Function& node, const char* role,
                const Variable& variable) {
    const ValuePtr plain = PlainValue(value);
    WithContext([&] { CopyInto(destination, DeviceDescriptor::CPUDevice(), *plain); },
                [&] { return fmt::format("{}: its {} for {}", Describe(node), role, Describe(variable)); });
}

}  // namespace

std::vector<size_t> UserCall::FirstMentions(const std::vector<bool>& wanted) const {
    const std::vector<Variable>& operands = node->State().operands;
    std::vector<size_t> asked;
    for (size_t i = 0; i < operands.size(); ++i)
        if (wanted[i] && &*std::ranges::find(operands, operands[i]) == &operands[i]) asked.push_back(i);
    return asked;
}

bool UserCall::GetsShares(size_t operand) const {
    return isStepwise && node->State().operands[operand].DynamicAxes().empty();
}

void UserCall::Forward(ir::HostCall& call) const {
    const UserCode scope;  // So are the members and destructors of the Values that it returns.
    std::vector<ValuePtr> operands;
    operands.reserve(operandLayouts.size());
    for (size_t i = 0; i < operandLayouts.size(); ++i)
        operands.push_back(CopyAsValue(call, call.Operand(LayoutCount(*this) + i), operandLayouts[i]));

    const std::vector<Variable> variables = node->Outputs();
    ValueMap outputs;
    for (const Variable& output : variables) outputs[output] = nullptr;
    std::unordered_set<Variable> retained;
    if (isTraining) retained.insert(variables.begin(), variables.end());
    const BackPropStatePtr state =
        FunctionAccess::RunForward(*node, operands, outputs, DeviceDescriptor::CPUDevice(), retained);

    for (size_t i = 0; i < variables.size(); ++i) {
        const ValuePtr value = outputs[variables[i]];
        if (!value || value->Shape().Rank() < variables[i].Shape().Rank())
            call.Reject("its Forward gave no Value with the rank of " + Describe(variables[i]) + ".");
        for (size_t axis = 0; axis < outputSamples[i].size(); ++axis)
            call.Bind(outputSamples[i][axis], static_cast<Index>(value->Shape()[axis]));
        CopyResult(value, call.Result(i), *node, "Value", variables[i]);
    }
    std::ranges::fill(call.Out<Index>(variables.size()),
                      call.Keep(std::make_unique<KeptState>(isTraining ? state : nullptr)));
}

void UserCall::Backward(ir::HostCall& call, const std::vector<size_t>& asked) const {
    const UserCode scope;
    const std::vector<Variable> outputs = node->Outputs(), operands = node->Inputs();
    for (size_t i = 0; i < asked.size(); ++i) {
        const ir::Tensor& result = call.Result(i);
        std::fill_n(result.data, result.Bytes(), std::byte{});
    }

    // If no gradient crosses the steps, they all arrive at once, and each run of equal tickets is one.
    const std::span<const Index> tickets = call.In<Index>(LayoutCount(*this) + outputs.size());
    for (Index first = 0, count = 0; first < std::ssize(tickets); first += count) {
        count = std::count(tickets.begin() + first, tickets.end(), tickets[first]);
        const auto step = [&](const ir::Tensor& tensor, Index rows) {
            return isStepwise ? Rows(tensor, first, rows) : tensor;
        };

        ValueMap roots, gradients;
        for (size_t i = 0; i < outputs.size(); ++i)
            roots[outputs[i]] = CopyAsValue(call, step(call.Operand(LayoutCount(*this) + i), count), outputLayouts[i]);
        for (const size_t operand : asked) gradients[operands[operand]] = nullptr;
        node->Backward(static_cast<const KeptState&>(call.Kept(tickets[first])).state, roots, gradients);

        for (size_t i = 0; i < asked.size(); ++i)
            if (const ValuePtr gradient = gradients[operands[asked[i]]])
                CopyResult(gradient, step(call.Result(i), GetsShares(asked[i]) ? 1 : count), *node, "gradient",
                           operands[asked[i]]);
    }
}

}  // namespace CNTK::network
