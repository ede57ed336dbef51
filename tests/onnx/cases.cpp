#include "cases.h"

#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

#include <cmath>
#include <fstream>
#include <set>

namespace CNTK::test {
namespace {

namespace fs = std::filesystem;

::onnx::ModelProto Read(const fs::path& path) {
    std::ifstream file(path, std::ios::binary);
    ::onnx::ModelProto model;
    if (!model.ParseFromIstream(&file)) throw std::runtime_error("Cannot read " + path.string());
    return model;
}

std::vector<size_t> LengthsOf(const ValuePtr& value) {
    const NDShape& shape = value->Shape();
    std::vector<size_t> lengths(shape[shape.Rank() - 1], shape[shape.Rank() - 2]);
    for (size_t sequence = 0; value->Mask() && sequence < lengths.size(); ++sequence) {
        const MaskKind* steps = value->Mask()->DataBuffer() + sequence * lengths[sequence];
        lengths[sequence] -= std::count(steps, steps + lengths[sequence], MaskKind::Invalid);
    }
    return lengths;
}

// In double, whatever the model's type.
void WriteTensor(const fs::path& path, const std::string& name, const NDShape& shape, const Numbers& numbers) {
    ::onnx::TensorProto tensor;
    tensor.set_name(name);
    tensor.set_data_type(::onnx::TensorProto::DOUBLE);
    tensor.mutable_dims()->Add(shape.Dimensions().rbegin(), shape.Dimensions().rend());
    tensor.mutable_double_data()->Add(numbers.begin(), numbers.end());
    std::ofstream(path, std::ios::binary) << tensor.SerializeAsString();
}

// Writes a Value and, if the graph has such a name, its lengths. Files are numbered, since names may be anything.
class TensorWriter {
public:
    TensorWriter(fs::path prefix, const google::protobuf::RepeatedPtrField<::onnx::ValueInfoProto>& ports,
                 double padding)
        : m_prefix(std::move(prefix)), m_padding(padding) {
        for (const ::onnx::ValueInfoProto& port : ports) m_names.push_back(port.name());
    }

    void Write(size_t port, const ValuePtr& value) {
        Numbers numbers = NumbersOf(value->Data());
        if (const NDMaskPtr mask = value->Mask()) {
            const size_t sample = numbers.size() / std::max<size_t>(1, mask->Shape().TotalSize());
            for (size_t i = 0; i < numbers.size(); ++i)
                if (mask->DataBuffer()[i / sample] == MaskKind::Invalid) numbers[i] = m_padding;
        }
        WriteTensor(NextPath(), m_names.at(port), value->Shape(), numbers);

        // Sequences of one length go without, which tries the default.
        const std::string lengthsName = m_names[port] + "_lengths";
        if (value->MaskedCount() == 0 || std::ranges::count(m_names, lengthsName) == 0) return;
        const std::vector<size_t> lengths = LengthsOf(value);
        WriteTensor(NextPath(), lengthsName, {lengths.size()}, {lengths.begin(), lengths.end()});
    }

private:
    fs::path NextPath() { return m_prefix.string() + std::to_string(m_count++) + ".pb"; }

    fs::path m_prefix;
    double m_padding;
    std::vector<std::string> m_names;
    size_t m_count = 0;
};

}  // namespace

::onnx::ModelProto ReadChecked(const fs::path& path) {
    ::onnx::checker::check_model(path.string());
    const ::onnx::ModelProto model = Read(path);
    ::onnx::ModelProto inferred = model;
    ::onnx::shape_inference::InferShapes(inferred, ::onnx::OpSchemaRegistry::Instance(), {true, 1});
    return model;
}

fs::path WriteCase(const fs::path& folder, const FunctionPtr& function, const Values& values) {
    Values outputs;
    for (const Variable& output : function->Outputs()) outputs[output] = nullptr;
    function->Evaluate(values, outputs, Cpu());

    fs::path path = folder / "model.onnx";
    function->Save(path.wstring(), ModelFormat::ONNX);
    const ::onnx::GraphProto graph = Read(path).graph();
    TensorWriter inputWriter(folder / "input_", graph.input(), NAN),
        outputWriter(folder / "output_", graph.output(), 0);
    for (size_t port = 0; const Variable& argument : function->Arguments())
        inputWriter.Write(port++, values.at(argument));
    for (size_t port = 0; const Variable& output : function->Outputs()) outputWriter.Write(port++, outputs.at(output));
    return path;
}

}  // namespace CNTK::test
