#include "network/user_call.h"

#include <algorithm>

#include "graph/function_state.h"
#include "graph/user_code.h"
#include "network/boundary.h"
#include "tensor/array_state.h"
#include "tensor/batch.h"

namespace CNTK::network {

using namespace detail;
using ir::Index;
namespace {

// What the user's Forward returned, for its Backward.
struct KeptState final : ir::KeptObject {
    explicit KeptState(BackPropStatePtr kept) : state(std::move(kept)) {}
    BackPropStatePtr state;
};

const ir::SequenceLayout* LayoutOrNull(const ir::HostCall& call, size_t layout) {
    return layout == ir::kNone ? nullptr : &call.Layout(layout);
}

// A copy, since the user may keep it.
ValuePtr CopyAsValue(const ir::HostCall& call, const ir::Tensor& tensor, size_t layout) {
    return Borrowed(tensor, LayoutOrNull(call, layout), DeviceDescriptor::CPUDevice())->DeepClone();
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
    const std::vector<Variable>& inputs = node->State().operands;
    std::vector<size_t> asked;
    for (size_t i = 0; i < inputs.size(); ++i)
        if (wanted[i] && &*std::ranges::find(inputs, inputs[i]) == &inputs[i]) asked.push_back(i);
    return asked;
}

bool UserCall::GetsShares(size_t operand) const {
    return isStepwise && node->State().operands[operand].DynamicAxes().empty();
}

ValuePtr UserCall::OperandValue(const ir::HostCall& call, size_t index) const {
    const Operand& operand = operands[index];
    const ir::Tensor& tensor = call.Operand(givenLayouts + index);
    if (!operand.isSparse) return CopyAsValue(call, tensor, operand.layout);

    const NDMaskPtr mask = MaskOf(tensor, LayoutOrNull(call, operand.layout));
    if (operand.firstList == ir::kNone)
        return std::make_shared<Value>(
            InFormat(*Borrowed(tensor, nullptr, DeviceDescriptor::CPUDevice())->Data(), StorageFormat::SparseCSC),
            mask);
    const size_t list = givenLayouts + operands.size() + operand.firstList;
    const std::span sample = call.Sizes().subspan(operand.firstSize, node->State().operands[index].Shape().Rank());
    return std::make_shared<Value>(SparseSamples(call.Operand(list), call.In<Index>(list + 1), call.In<Index>(list + 2),
                                                 std::vector<size_t>(sample.begin(), sample.end()), tensor),
                                   mask);
}

void UserCall::BindNewAxes(ir::HostCall& call, size_t index, const Value& value) const {
    const Output& output = outputs[index];
    const Variable& variable = node->State().outputs[index];
    Batch batch = WithContext([&] { return ReadBatch(value, variable.Shape(), output.newAxes.size()); },
                              [&] { return fmt::format("{}: its Value for {}", Describe(*node), Describe(variable)); });
    call.Bind(output.newAxes.back(), std::ssize(batch.lengths));
    if (output.layout == ir::kNone) return;
    if (std::find(batch.starts.begin(), batch.starts.end(), false) != batch.starts.end())
        call.Reject(Describe(variable) + " is on a new sequence axis, so its sequences cannot continue earlier ones.");
    call.Bind(output.newAxes.front(), static_cast<Index>(batch.steps));
    call.SetLayout(outputs.size() + 1 + output.layout - givenLayouts, std::move(batch.lengths));
}

void UserCall::TakeOutput(ir::HostCall& call, size_t index, const ValuePtr& value) const {
    const Output& output = outputs[index];
    const Variable& variable = node->State().outputs[index];
    if (!value || value->Shape().Rank() < variable.Shape().Rank())
        call.Reject("its Forward gave no Value with the rank of " + Describe(variable) + ".");
    for (size_t axis = 0; axis < output.sample.size(); ++axis)
        call.Bind(output.sample[axis], static_cast<Index>(value->Shape()[axis]));
    if (!output.newAxes.empty()) BindNewAxes(call, index, *PlainValue(value));
    CopyResult(value, call.Result(index), *node, "Value", variable);
}

void UserCall::Forward(ir::HostCall& call) const {
    const UserCode scope;  // So are the members and destructors of the Values that it returns.
    std::vector<ValuePtr> given(operands.size());
    for (size_t i = 0; i < given.size(); ++i) given[i] = OperandValue(call, i);

    const std::vector<Variable> variables = node->Outputs();
    ValueMap results;
    for (const Variable& output : variables) results[output] = nullptr;
    std::unordered_set<Variable> retained;
    if (isTraining) retained.insert(variables.begin(), variables.end());
    const BackPropStatePtr state =
        FunctionAccess::RunForward(*node, given, results, DeviceDescriptor::CPUDevice(), retained);

    for (size_t i = 0; i < variables.size(); ++i) TakeOutput(call, i, results[variables[i]]);
    std::ranges::fill(call.Out<Index>(variables.size()),
                      call.Keep(std::make_unique<KeptState>(isTraining ? state : nullptr)));
}

void UserCall::Backward(ir::HostCall& call, const std::vector<size_t>& asked) const {
    const UserCode scope;
    const std::vector<Variable> variables = node->Outputs(), inputs = node->Inputs();
    const size_t layouts = givenLayouts + newLayouts;
    for (size_t i = 0; i < asked.size(); ++i) {
        const ir::Tensor& result = call.Result(i);
        std::fill_n(result.data, result.Bytes(), std::byte{});
    }

    // If no gradient crosses the steps, they all arrive at once, and each run of equal tickets is one.
    const std::span<const Index> tickets = call.In<Index>(layouts + outputs.size());
    for (Index first = 0, count = 0; first < std::ssize(tickets); first += count) {
        count = std::count(tickets.begin() + first, tickets.end(), tickets[first]);
        const auto step = [&](const ir::Tensor& tensor, Index rows) {
            return isStepwise ? Rows(tensor, first, rows) : tensor;
        };

        ValueMap roots, gradients;
        for (size_t i = 0; i < outputs.size(); ++i)
            roots[variables[i]] = CopyAsValue(call, step(call.Operand(layouts + i), count), outputs[i].layout);
        for (const size_t operand : asked) gradients[inputs[operand]] = nullptr;
        node->Backward(static_cast<const KeptState&>(call.Kept(tickets[first])).state, roots, gradients);

        for (size_t i = 0; i < asked.size(); ++i)
            if (const ValuePtr gradient = gradients[inputs[asked[i]]])
                CopyResult(gradient, step(call.Result(i), GetsShares(asked[i]) ? 1 : count), *node, "gradient",
                           inputs[asked[i]]);
    }
}

}  // namespace CNTK::network
