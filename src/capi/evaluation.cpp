// The C API's calls that return a status. No exception leaves them.
#include <algorithm>
#include <span>

#include "capi/structs.h"
#include "cntk/function.h"
#include "core/data_type.h"
#include "graph/variable_fields.h"
#include "tensor/array_state.h"

using namespace CNTK;
using namespace CNTK::capi;
using namespace CNTK::detail;

namespace {

// What a handle points to.
struct Model {
    FunctionPtr function;
    DeviceDescriptor device;
    // Listed once, since that walks the graph.
    std::vector<Variable> arguments = function->Arguments(), outputs = function->Outputs();
};

// An error that has a status code of its own.
struct CodedError : std::invalid_argument {
    CodedError(int32_t statusCode, const std::string& message) : std::invalid_argument(message), code(statusCode) {}
    int32_t code;
};

CNTK_StatusCode Status(int32_t code, std::string_view description) {
    CNTK_StatusCode status{code, {}};
    description.copy(status.description, sizeof status.description - 1);
    return status;
}

template <typename Work>
CNTK_StatusCode Guarded(const Work& work) {
    try {
        work();
        return Status(CNTK_SUCCESS, "");
    } catch (const CodedError& error) {
        return Status(error.code, error.what());
    } catch (const std::exception& error) {
        return Status(CNTK_ERROR_INTERNAL_ERROR, error.what());
    } catch (...) {
        return Status(CNTK_ERROR_INTERNAL_ERROR, "A user-defined Function threw something other than std::exception.");
    }
}

template <typename T>
T* NonNull(T* pointer, const char* what) {
    if (pointer == nullptr) throw CodedError(CNTK_ERROR_NULL_POINTER, fmt::format("The pointer to {} is null.", what));
    return pointer;
}

template <typename T>
std::span<T> Items(T* first, size_t count, const char* what) {
    return {count == 0 ? first : NonNull(first, what), count};
}

const Model& ModelOf(CNTK_ModelHandle handle) {
    if (handle == nullptr) throw CodedError(CNTK_ERROR_INVALID_HANDLE, "The model's handle is null.");
    return *static_cast<const Model*>(handle);
}

template <typename Item, typename Source>
void Publish(const std::vector<Source>& sources, Item** list, uint32_t* count) {
    NonNull(list, "the list");
    NonNull(count, "the count");
    *list = NewList(sources);
    *count = static_cast<uint32_t>(sources.size());
}

Variable Find(const CNTK_Variable& variable, const std::vector<Variable>& among, const char* role) {
    return Named(Wide(NonNull(variable.name, "a variable's name")), among, role);
}

NDArrayViewPtr Borrowed(const CNTK_Value& value) {
    Items(value.shape.value, value.shape.size, "a value's dimensions");
    const NDShape shape = FromC(value.shape);
    const std::span elements = Items(value.data, shape.TotalSize(), "a value's data");
    return std::make_shared<NDArrayView>(shape, elements.data(), elements.size(), DeviceDescriptor::CPUDevice());
}

// Whatever axes follow the sample's make up the steps, or the batch if the argument has no sequence axis.
ValuePtr AsArgument(const Variable& argument, NDArrayViewPtr data, bool begins, const DeviceDescriptor& device) {
    const NDShape given = data->Shape();
    const size_t rank = std::min(argument.Shape().Rank(), given.Rank());
    const NDShape sample = given.SubShape(0, rank);
    if (!argument.DynamicAxes().empty()) data = data->AsShape(sample.AppendShape({given.SubShape(rank).TotalSize()}));
    if (argument.GetDataType() != DataType::Float && !IsExact(argument.GetDataType()))
        data = ConvertedArray(*data, argument.GetDataType());
    if (argument.IsSparse()) data = InFormat(*data, StorageFormat::SparseCSC);
    return argument.HasSequenceAxis() ? Value::Create(sample, {data}, {begins}, device) : std::make_shared<Value>(data);
}

// Checks them all before it writes any.
void FillIn(std::span<CNTK_Value> values, const std::vector<NDArrayViewPtr>& results) {
    for (size_t i = 0; i < values.size(); ++i)
        if (const NDShape room = Borrowed(values[i])->Shape(); room.TotalSize() != results[i]->Shape().TotalSize())
            Reject("Output value {} has the shape {}, but its result has {}.", i, room, results[i]->Shape());
    for (size_t i = 0; i < values.size(); ++i)
        std::copy_n(results[i]->DataBuffer<float>(), results[i]->Shape().TotalSize(), values[i].data);
}

std::vector<NDArrayViewPtr> Evaluate(const Model& model, const std::unordered_map<Variable, ValuePtr>& arguments,
                                     std::span<const CNTK_Variable> outputs) {
    std::vector<Variable> wanted;
    std::unordered_map<Variable, ValuePtr> values;
    for (const CNTK_Variable& output : outputs) values[wanted.emplace_back(Find(output, model.outputs, "output"))];
    model.function->Evaluate(arguments, values, model.device);
    std::vector<NDArrayViewPtr> results(wanted.size());
    std::ranges::transform(wanted, results.begin(), [&](const Variable& output) {
        const NDArrayViewPtr result = values.at(output)->Data();
        result->ChangeDevice(DeviceDescriptor::CPUDevice());
        return ConvertedArray(*result, DataType::Float);
    });
    return results;
}

}  // namespace

CNTK_StatusCode CNTK_AllDevices(CNTK_DeviceDescriptor** devices, uint32_t* count) {
    return Guarded([&] { Publish(DeviceDescriptor::AllDevices(), devices, count); });
}

CNTK_StatusCode CNTK_DefaultDevice(CNTK_DeviceDescriptor* device) {
    return Guarded([&] { *NonNull(device, "the device") = ToC(DeviceDescriptor::UseDefaultDevice()); });
}

CNTK_StatusCode CNTK_LoadModel(const char* path, const CNTK_DeviceDescriptor* device, CNTK_ModelHandle* model) {
    return Guarded([&] {
        NonNull(model, "the handle");
        const DeviceDescriptor chosen = device == nullptr ? DeviceDescriptor::UseDefaultDevice() : FromC(*device);
        *model = new Model{Function::Load(Wide(NonNull(path, "the path")), chosen), chosen};
    });
}

CNTK_StatusCode CNTK_CloneModel(CNTK_ModelHandle model, CNTK_ParameterCloningMethod method, bool flatten,
                                CNTK_ModelHandle* clone) {
    return Guarded([&] {
        const Model& original = ModelOf(model);
        NonNull(clone, "the clone's handle");
        const auto how = static_cast<ParameterCloningMethod>(std::min<unsigned>(method, CNTK_ModelParameterFreeze + 1));
        *clone = new Model{flatten ? original.function->CloneFlattened(how) : original.function->Clone(how),
                           original.device};
    });
}

void CNTK_ReleaseModel(CNTK_ModelHandle model) { delete static_cast<Model*>(model); }

CNTK_StatusCode CNTK_GetModelArgumentsInfo(CNTK_ModelHandle model, CNTK_Variable** arguments, uint32_t* count) {
    return Guarded([&] { Publish(ModelOf(model).arguments, arguments, count); });
}

CNTK_StatusCode CNTK_GetModelOutputsInfo(CNTK_ModelHandle model, CNTK_Variable** outputs, uint32_t* count) {
    return Guarded([&] { Publish(ModelOf(model).outputs, outputs, count); });
}

CNTK_StatusCode CNTK_EvaluateSequence(CNTK_ModelHandle model, const CNTK_Variable* inputs,
                                      const CNTK_Value* inputValues, const bool* resetFlags, uint32_t inputCount,
                                      const CNTK_Variable* outputs, uint32_t outputCount, CNTK_Value** outputValues) {
    return Guarded([&] {
        const Model& loaded = ModelOf(model);
        NonNull(outputValues, "the output values");
        std::unordered_map<Variable, ValuePtr> arguments;
        for (uint32_t i = 0; i < inputCount; ++i) {
            const Variable argument = Find(NonNull(inputs, "the inputs")[i], loaded.arguments, "argument");
            if (arguments.contains(argument)) Reject("{} was given two values.", Describe(argument));
            arguments[argument] = AsArgument(argument, Borrowed(NonNull(inputValues, "the input values")[i]),
                                             NonNull(resetFlags, "the reset flags")[i], loaded.device);
        }
        const auto results = Evaluate(loaded, arguments, Items(outputs, outputCount, "the outputs"));
        if (*outputValues == nullptr)
            *outputValues = NewList(results);
        else
            FillIn({*outputValues, outputCount}, results);
    });
}
