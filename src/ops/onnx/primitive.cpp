// The one primitive that stands for every imported node. Its attributes hold the node, and the forms of its outputs.
#include <algorithm>

#include "ops/family.h"
#include "ops/onnx/node.h"
#include "ops/random/random_state.h"

namespace CNTK {
namespace {

using ops::InferContext;
using ops::LowerContext;

constexpr const wchar_t *kNodeKey = L"node", *kShapesKey = L"outputShapes", *kTypesKey = L"outputTypes";

DataType DeclaredType(const InferContext& op, size_t output) {
    const auto& types = op.Get<std::vector<DictionaryValue>>(kTypesKey);
    const size_t code = output < types.size() ? types[output].Value<size_t>() : 0;
    if (code == 0 || code > static_cast<size_t>(detail::kLastDataType) || code == static_cast<size_t>(DataType::UChar))
        op.Reject("its output {} has no type.", output);
    return static_cast<DataType>(code);
}

std::vector<Axis> RefuseDynamicAxes(const InferContext& op) {
    for (const Variable& operand : op.Operands())
        if (detail::HasKnownAxes(operand) && !operand.DynamicAxes().empty())
            op.Reject(
                "an imported node takes no dynamic axes, but {} has some. UnpackBatch makes the batch a static axis.",
                detail::Describe(operand));
    return {};
}

imported::Tensors InputsOf(const LowerContext& op, const imported::Spec& spec) {
    imported::Tensors inputs(spec.inputs.size());
    if (std::cmp_not_equal(std::ranges::count(spec.inputs, L"") + std::ssize(op.Operands()), inputs.size()))
        detail::Reject("it has other operands than its node has inputs.");
    for (size_t i = 0, operand = 0; i < inputs.size(); ++i) {
        if (spec.inputs[i].empty()) continue;
        const DataType type = op.Operand(operand).GetDataType();
        const ir::Value x = ops::AsNumbers(op.Raw(operand++).Dense(), type);
        if (x.Rank() - 1 > imported::kMaxTensorRank || x.Dims().back() != 1)
            detail::Reject("an operand has too many axes.");
        // Going back to the value itself lets rules see what made it.
        const ir::Instruction& maker = op.Program().Producer(x.Id());
        inputs[i] = {Reshape(maker.Is<ir::ReshapeOp>() ? op.Program().Get(maker.operands[0]) : x, Leading(x.Dims())),
                     type};
    }
    return inputs;
}

// They agree unless the graph has been cut, or given other inputs.
ir::Value AsDeclared(const LowerContext& op, const imported::Tensor& result, const Variable& output) {
    ir::Shape sizes = result.value.Dims();
    if (result.type != output.GetDataType() || sizes.size() != output.Shape().Rank())
        detail::Reject("its operands must have the types and ranks that they had in the ONNX file.");
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
        if (!detail::IsBound(output.Shape()[axis])) continue;
        op.RequireEqual(sizes[axis], output.Shape()[axis], "a size that the ONNX file fixed");
        sizes[axis] = output.Shape()[axis];
    }
    return Reshape(result.value, Append(sizes, 1));
}

ops::Lowered LowerImported(LowerContext& op) try {
    const auto spec = imported::Spec::From(op.Get<Dictionary>(kNodeKey));
    imported::Context context{op.Program(), op.Whole().hasAttentionKernel && !op.Whole().differentiates};
    if (op.Has(detail::key::kRandomSeed))
        context.randomKey = [&](const ir::Dim& count) { return RandomKeyFor(op, count); };
    const imported::Tensors results = LowerNode(context, spec, InputsOf(op, spec));
    if (results.size() != detail::OutputsOf(op.Node()).size()) detail::Reject("it has other outputs than its node.");
    std::vector<ops::Operand> outputs(results.size());
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = {AsDeclared(op, results[i], op.Output(i))};
    return outputs;
} catch (const std::exception& error) {
    const std::string& label = op.Program().labels[op.Program().origin.label];
    if (std::string_view(error.what()).starts_with(label)) throw;
    detail::RethrowWithContext(label);
}

constexpr detail::OpDef kImported{
    .name = L"Onnx",
    .fileCode = 214,
    .arity = {0, SIZE_MAX},
    .infer = [](const InferContext& op) -> detail::Shapes { return op.List<NDShape>(kShapesKey); },
    .lower = LowerImported,
    .dynamicAxes = RefuseDynamicAxes,
    .outputCount = [](const InferContext& op) { return op.List<NDShape>(kShapesKey).size(); },
    .outputType = DeclaredType,
    .opName =
        [](const Dictionary& attributes) {
            return attributes[kNodeKey].Value<Dictionary>()[L"op"].Value<std::wstring>();
        },
    .initialState =
        [](const InferContext& op) {
            if (op.Has(detail::key::kRandomSeed)) ops::StartStream(op);
        },
};

}  // namespace

ops::Family ops::OnnxOps() { return {&kImported}; }

FunctionPtr imported::NodeFunction(const Spec& spec, const std::vector<Variable>& operands,
                                   const std::vector<Declared>& outputs) {
    std::vector<DictionaryValue> shapes, types;
    for (const Declared& output : outputs) {
        shapes.emplace_back(output.shape);
        types.emplace_back(static_cast<size_t>(output.type));
    }
    Dictionary attributes = detail::Attributes(kNodeKey, spec.Stored(), kShapesKey, shapes, kTypesKey, types);
    if (spec.op.starts_with(L"Random") || spec.op == L"Bernoulli" || spec.op == L"Dropout")
        attributes = ops::WithStream(attributes, SentinelValueForAutoSelectRandomSeed);
    return detail::Primitive(kImported, operands, attributes, spec.outputs.at(0));
}

}  // namespace CNTK
