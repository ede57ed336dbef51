#include "serialize/onnx/model.h"

#include <climits>
#include <filesystem>
#include <ostream>
#include <ranges>
#include <unordered_set>

#include "core/error.h"
#include "onnx.pb.h"
#include "serialize/files.h"

namespace CNTK::onnx {
namespace {

namespace fs = std::filesystem;
namespace wire = ::onnx;

constexpr int kIrVersion = 8, kOpset = 17;

// Shape inference must be able to read the small ones, which hold sizes and axes.
constexpr size_t kLeastExternalBytes = 1024;

template <typename... Cases>
struct Overloaded : Cases... {
    using Cases::operator()...;
};

void KeepNeededNodes(Graph& graph, std::unordered_set<std::string>& needed) {
    for (const Declaration& output : graph.outputs) needed.insert(output.name);
    std::vector<Node> kept;
    for (Node& node : std::views::reverse(graph.nodes)) {
        if (std::ranges::none_of(node.outputs, [&](const std::string& name) { return needed.contains(name); }))
            continue;
        needed.insert(node.inputs.begin(), node.inputs.end());
        for (const Attribute& attribute : std::views::values(node.attributes))
            if (const auto* body = std::get_if<std::shared_ptr<Graph>>(&attribute)) KeepNeededNodes(**body, needed);
        kept.push_back(std::move(node));
    }
    std::ranges::reverse(kept);
    graph.nodes = std::move(kept);
}

void Fill(wire::GraphProto& message, const Graph& graph);

void Fill(wire::AttributeProto& message, const Attribute& attribute) {
    using Message = wire::AttributeProto;
    // In the order of Attribute.
    constexpr std::array kTypes = {Message::INT,  Message::FLOAT,   Message::STRING,
                                   Message::INTS, Message::STRINGS, Message::GRAPH};
    message.set_type(kTypes[attribute.index()]);
    std::visit(
        Overloaded{
            [&](std::int64_t number) { message.set_i(number); },
            [&](float number) { message.set_f(number); },
            [&](const std::string& text) { message.set_s(text); },
            [&](const Integers& list) { message.mutable_ints()->Add(list.begin(), list.end()); },
            [&](const std::vector<std::string>& list) { message.mutable_strings()->Add(list.begin(), list.end()); },
            [&](const std::shared_ptr<Graph>& body) { Fill(*message.mutable_g(), *body); },
        },
        attribute);
}

void Fill(wire::NodeProto& message, const Node& node) {
    message.set_op_type(node.op);
    message.set_name(node.outputs[0]);
    message.set_doc_string(node.origin);
    message.mutable_input()->Add(node.inputs.begin(), node.inputs.end());
    message.mutable_output()->Add(node.outputs.begin(), node.outputs.end());
    for (const auto& [name, attribute] : node.attributes) {
        wire::AttributeProto& entry = *message.add_attribute();
        entry.set_name(name);
        Fill(entry, attribute);
    }
}

void Fill(wire::ValueInfoProto& message, const Declaration& declaration) {
    message.set_name(declaration.name);
    wire::TypeProto::Tensor& tensor = *message.mutable_type()->mutable_tensor_type();
    tensor.set_elem_type(static_cast<int>(declaration.type));
    wire::TensorShapeProto& shape = *tensor.mutable_shape();
    for (const auto& dim : declaration.dims) {
        wire::TensorShapeProto::Dimension& entry = *shape.add_dim();
        if (const auto* size = std::get_if<std::int64_t>(&dim))
            entry.set_dim_value(*size);
        else if (const auto& name = std::get<std::string>(dim); !name.empty())
            entry.set_dim_param(name);
    }
    for (size_t axis = 0; axis < declaration.dynamicAxes; ++axis)
        shape.mutable_dim(static_cast<int>(axis))->set_denotation(kDenotations[axis]);
}

void Fill(wire::GraphProto& message, const Graph& graph) {
    message.set_name(graph.name);
    for (const Declaration& input : graph.inputs) Fill(*message.add_input(), input);
    for (const Declaration& output : graph.outputs) Fill(*message.add_output(), output);
    for (const Node& node : graph.nodes) Fill(*message.add_node(), node);
}

detail::StagedFile Staged(const wire::ModelProto& model, const std::wstring& path) {
    return {path, [&](std::ostream& file) {
                if (!model.SerializeToOstream(&file)) file.setstate(std::ios::failbit);
            }};
}

// The file that takes the large initializers, end to end.
class ExternalData {
public:
    explicit ExternalData(const std::wstring& modelPath) : m_modelPath(modelPath), m_path(modelPath + L".data") {}

    void Add(wire::TensorProto& message, const std::string& bytes) {
        const auto describe = [&](const char* key, const std::string& value) {
            wire::StringStringEntryProto* entry = message.add_external_data();
            entry->set_key(key);
            entry->set_value(value);
            return entry;
        };
        message.set_data_location(wire::TensorProto::EXTERNAL);
        m_locations.push_back(describe("location", Path().filename()));
        describe("offset", std::to_string(m_size));
        describe("length", std::to_string(bytes.size()));
        m_size += bytes.size();
        m_parts.push_back(&bytes);
    }

    /// Two files cannot be replaced in one step, and other programs read these. So while the data file is being
    /// replaced, the model on the disk is already the new one, and finds its data under an interim name.
    void SaveWith(const wire::ModelProto& model) {
        detail::StagedFile newModel = Staged(model, m_modelPath);
        const detail::TemporaryNames interimNames = {Path().parent_path(), Path().filename().string() + "-", ""};
        if (!m_parts.empty())
            ReplaceData(model, interimNames.New(), newModel);
        else
            newModel.Commit();
        interimNames.RemoveAbandoned();
    }

private:
    fs::path Path() const { return fs::absolute(detail::Utf8(m_path)); }

    void ReplaceData(const wire::ModelProto& model, const fs::path& interim, detail::StagedFile& newModel) {
        const auto write = [&](std::ostream& file) {
            for (const std::string* part : m_parts) file << *part;
        };
        detail::StagedFile newData(m_path, write);
        if (fs::exists(Path())) {
            for (wire::StringStringEntryProto* location : m_locations) location->set_value(interim.filename());
            detail::StagedFile interimModel = Staged(model, m_modelPath);
            if (!newData.Link(interim)) detail::StagedFile(detail::Wide(interim.string()), write).Commit();
            interimModel.Commit();
        }
        newData.Commit();
        newModel.Commit();
        std::error_code ignored;
        fs::remove(interim, ignored);
    }

    std::wstring m_modelPath, m_path;
    std::vector<const std::string*> m_parts;
    std::vector<wire::StringStringEntryProto*> m_locations;
    size_t m_size = 0;
};

}  // namespace

void Prune(Graph& graph) {
    std::unordered_set<std::string> needed;
    for (const Declaration& input : graph.inputs) needed.insert(input.name);
    KeepNeededNodes(graph, needed);
    std::erase_if(graph.initializers, [&](const auto& entry) { return !needed.contains(entry.first); });
}

void RequireRoomInOneFile(size_t bytes, const std::wstring& path) {
    if (bytes >= INT_MAX)
        detail::Reject("Cannot save '{}': an ONNX file holds less than 2 GB. Set externalParameterFiles.",
                       detail::Utf8(path));
}

void WriteFile(const Graph& graph, const std::wstring& path, bool externalData) {
    wire::ModelProto model;
    model.set_ir_version(kIrVersion);
    model.set_producer_name(kProducer);
    model.add_opset_import()->set_version(kOpset);
    Fill(*model.mutable_graph(), graph);

    ExternalData external(path);
    for (const auto& [name, initializer] : graph.initializers) {
        wire::TensorProto& message = *model.mutable_graph()->add_initializer();
        message.set_name(name);
        message.set_data_type(static_cast<int>(initializer.type));
        message.mutable_dims()->Add(initializer.dims.begin(), initializer.dims.end());
        if (externalData && initializer.bytes->size() >= kLeastExternalBytes)
            external.Add(message, *initializer.bytes);
        else
            message.set_raw_data(*initializer.bytes);
    }
    RequireRoomInOneFile(model.ByteSizeLong(), path);
    external.SaveWith(model);
}

}  // namespace CNTK::onnx
