// From protobuf's messages to a Model. Every value gets a name that no other has, in whatever body or function.
#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <istream>
#include <map>
#include <set>

#include "graph/op_def.h"
#include "onnx.pb.h"
#include "serialize/files.h"
#include "serialize/onnx/model.h"
#include "serialize/onnx_import/model.h"
#include "tensor/array_state.h"

namespace CNTK::imported {
namespace {

namespace proto = ::onnx;
using detail::ToList;
using detail::Wide;

constexpr size_t kMaxCallDepth = 32;

template <typename Messages>
size_t StandardOpset(const Messages& imports, size_t fallback) {
    for (const proto::OperatorSetIdProto& set : imports)
        if (set.domain().empty() || set.domain() == "ai.onnx") return set.version();
    return fallback;
}

// Our copy of the schema is older than the field with a function's default attributes.
std::vector<proto::AttributeProto> DefaultsOf(const proto::FunctionProto& function) {
    using Wire = google::protobuf::internal::WireFormatLite;
    constexpr std::uint32_t kTag = Wire::MakeTag(11, Wire::WIRETYPE_LENGTH_DELIMITED);
    const std::string& rest = function.unknown_fields();
    google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(rest.data()),
                                                  static_cast<int>(rest.size()));
    std::vector<proto::AttributeProto> defaults;
    while (const std::uint32_t tag = stream.ReadTag())
        if (!(tag == kTag ? Wire::ReadMessage(&stream, &defaults.emplace_back()) : Wire::SkipField(&stream, tag)))
            detail::Fail("the function '{}' is damaged.", function.name());
    return defaults;
}

// What the names of one graph or function mean.
struct Scope {
    const Scope* outer;
    size_t opset;
    const Dictionary* callersAttributes = nullptr;
    size_t bodies = 0, calls = 0;
    std::unordered_map<std::string, std::wstring> names = {};

    std::wstring Find(const std::string& name) const {
        for (const Scope* scope = this; scope != nullptr && !name.empty(); scope = scope->outer)
            if (const auto found = scope->names.find(name); found != scope->names.end()) return found->second;
        if (!name.empty()) detail::Fail("nothing before it defines '{}'.", name);
        return L"";
    }
};

// Adds to the inputs what the bodies read and do not define.
void Capture(Spec& spec, const std::vector<Body>& bodies) {
    std::set<std::wstring> seen = {L""};
    const auto read = [&](const Names& names) {
        for (const std::wstring& name : names) {
            if (!seen.insert(name).second) continue;
            spec.inputs.push_back(name);
            ++spec.captures;
        }
    };
    for (const Body& body : bodies) {
        seen.insert(body.inputs.begin(), body.inputs.end());
        for (const Spec& node : body.nodes) {
            read(node.inputs);
            seen.insert(node.outputs.begin(), node.outputs.end());
        }
        read(body.outputs);
    }
}

class Reader {
public:
    Reader(proto::ModelProto& file, const Origin& origin) : m_file(file), m_origin(origin) {
        for (proto::FunctionProto& function : *file.mutable_functions())
            if (!m_functions.try_emplace({function.domain(), function.name()}, &function).second)
                detail::Throw<detail::UnsupportedInput>("the function '{}' has overloads, which are not supported.",
                                                        function.name());
    }

    Model Run() && {
        proto::GraphProto& graph = *m_file.mutable_graph();
        Scope scope{nullptr, StandardOpset(m_file.opset_import(), kLastOpset)};
        if (scope.opset < kFirstOpset || scope.opset > kLastOpset)
            detail::Throw<detail::UnsupportedInput>("its opset is {}, but only {} to {} are supported.", scope.opset,
                                                    kFirstOpset, kLastOpset);
        // The graph's own names stay as they are.
        for (const proto::NodeProto& node : graph.node())
            for (const std::string& name : node.output()) m_taken.insert(Wide(name));
        ReadInitializers(graph, scope);
        for (const proto::ValueInfoProto& input : graph.input()) {
            if (m_model.stored.contains(Wide(input.name()))) continue;
            Define(input.name(), scope);
            Attempt("the input", input.name(), [&] { m_model.inputs.push_back(ReadInput(input)); });
        }
        for (proto::NodeProto& node : *graph.mutable_node()) ReadNode(node, scope, m_model.nodes);
        if (!m_unsupported.empty())
            detail::Throw<detail::UnsupportedInput>("it has what is not supported: {}.", Unsupported());
        for (const proto::ValueInfoProto& output : graph.output()) {
            if (scope.Find(output.name()).empty()) detail::Fail("an output has no name.");
            m_model.outputs.push_back(ReadDimensions(output));
        }
        return std::move(m_model);
    }

private:
    // ---- What is not supported ----

    template <typename Work>
    void Attempt(const char* kind, const std::string& name, const Work& work) try {
        detail::WithContext(work, [&] { return fmt::format("{} '{}'", kind, name); });
    } catch (const std::invalid_argument& error) {
        const std::string_view text = error.what();
        m_unsupported[std::string(text.substr(text.find("': ") + 3))].push_back(fmt::format("{} '{}'", kind, name));
    }

    std::string Unsupported() const {
        constexpr size_t kShown = 3;
        std::vector<std::string> entries;
        entries.reserve(m_unsupported.size());
        for (const auto& [cause, places] : m_unsupported)
            entries.push_back(
                fmt::format("{}{}: {}", fmt::join(std::span(places).first(std::min(places.size(), kShown)), ", "),
                            places.size() > kShown ? fmt::format(" and {} more", places.size() - kShown) : "",
                            cause.substr(0, cause.find_last_not_of('.') + 1)));
        return fmt::to_string(fmt::join(entries, "; "));
    }

    size_t OpsetOf(const proto::NodeProto& node, const Scope& scope) const {
        for (const proto::OperatorSetIdProto& set : m_file.opset_import())
            if (!node.domain().empty() && set.domain() == node.domain()) return set.version();
        return scope.opset;
    }

    // ---- Names and ports ----

    std::wstring Define(const std::string& name, Scope& scope) {
        if (name.empty()) return L"";
        std::wstring own = Wide(name);
        const bool isOutermost = scope.bodies + scope.calls == 0;
        while (!m_taken.insert(own).second && !isOutermost) own = Wide(fmt::format("{}#{}", name, ++m_renamed));
        if (!scope.names.emplace(name, own).second) detail::Fail("it defines '{}' twice.", name);
        return own;
    }

    Port ReadDimensions(const proto::ValueInfoProto& declared) const {
        Port port{Wide(declared.name())};
        std::vector<size_t> sizes;
        for (const auto& dimension : declared.type().tensor_type().shape().dim()) {
            const bool isFixed = dimension.has_dim_value() && dimension.dim_value() >= 0;
            if (m_file.producer_name() == onnx::kProducer && port.dynamicAxes == sizes.size() && sizes.size() < 2 &&
                !isFixed && dimension.denotation() == onnx::kDenotations[sizes.size()])
                ++port.dynamicAxes;
            sizes.insert(sizes.begin(), isFixed ? dimension.dim_value() : size_t{NDShape::FreeDimension});
            // Some exporters give every unknown size this one name.
            port.dimensionNames.insert(port.dimensionNames.begin(),
                                       dimension.dim_param() == "?" ? L"" : Wide(dimension.dim_param()));
            if (sizes.size() > kMaxTensorRank) detail::Reject("it has more than {} axes.", kMaxTensorRank);
        }
        port.shape = sizes;
        return port;
    }

    Port ReadInput(const proto::ValueInfoProto& declared) const {
        if (declared.name().empty() || !declared.type().tensor_type().has_shape())
            detail::Reject("it is not a named tensor of a known rank.");
        Port port = ReadDimensions(declared);
        port.type = TypeOfCode(declared.type().tensor_type().elem_type());
        return port;
    }

    // ---- Tensors and attributes ----

    // A function's tensors are read once for each call.
    NDArrayViewPtr Tensor(proto::TensorProto& message) {
        NDArrayViewPtr& array = m_tensors[&message];
        if (!array) array = ReadTensor(message, m_origin);
        return array;
    }

    void ReadInitializers(proto::GraphProto& graph, Scope& scope) {
        for (proto::TensorProto& tensor : *graph.mutable_initializer()) {
            Stored& stored = m_model.stored[Define(tensor.name(), scope)];
            Attempt("the tensor", tensor.name(), [&] { stored = {Tensor(tensor), true}; });
        }
        for (const proto::SparseTensorProto& tensor : graph.sparse_initializer()) {
            Define(tensor.values().name(), scope);
            Attempt("the tensor", tensor.values().name(), [] { detail::Reject("it is sparse."); });
        }
    }

    Body ReadBody(proto::GraphProto& graph, const Scope& outer) {
        if (outer.bodies == kMaxBodyDepth) detail::Fail("bodies may nest only {} deep.", kMaxBodyDepth);
        Scope scope{&outer, outer.opset, outer.callersAttributes, outer.bodies + 1, outer.calls};
        Body body;
        for (const proto::ValueInfoProto& input : graph.input()) body.inputs.push_back(Define(input.name(), scope));
        ReadInitializers(graph, scope);
        for (proto::NodeProto& node : *graph.mutable_node()) ReadNode(node, scope, body.nodes);
        for (const proto::ValueInfoProto& output : graph.output()) body.outputs.push_back(scope.Find(output.name()));
        return body;
    }

    DictionaryValue ReadAttribute(proto::AttributeProto& given, const Scope& scope, std::vector<Body>& bodies) {
        if (given.has_g()) return bodies.emplace_back(ReadBody(*given.mutable_g(), scope)).Stored();
        if (given.has_t()) return *Tensor(*given.mutable_t());
        if (given.has_sparse_tensor() || given.tensors_size() + given.graphs_size() > 0)
            detail::Reject("its attribute '{}' is of another kind.", given.name());
        Names texts;
        if (given.has_s()) texts.push_back(Wide(given.s()));
        for (const std::string& text : given.strings()) texts.push_back(Wide(text));
        std::vector<double> numbers(given.ints().begin(), given.ints().end());
        numbers.insert(numbers.end(), given.floats().begin(), given.floats().end());
        // Some writers leave a zero out.
        if (given.has_i() || given.type() == proto::AttributeProto::INT)
            numbers.push_back(static_cast<double>(given.i()));
        if (given.has_f() || given.type() == proto::AttributeProto::FLOAT) numbers.push_back(given.f());
        return texts.empty() ? ToList(numbers) : ToList(texts);
    }

    void ReadAttributes(proto::NodeProto& node, const Scope& scope, Spec& spec) {
        std::vector<Body> bodies;
        for (proto::AttributeProto& given : *node.mutable_attribute()) {
            const std::wstring reference = Wide(given.ref_attr_name());
            if (reference.empty())
                spec.attributes[Wide(given.name())] = ReadAttribute(given, scope, bodies);
            else if (scope.callersAttributes != nullptr && scope.callersAttributes->Contains(reference))
                spec.attributes[Wide(given.name())] = (*scope.callersAttributes)[reference];
        }
        Capture(spec, bodies);
    }

    // ---- Nodes ----

    static NDArrayViewPtr ValueOfConstant(const Dictionary& attributes) {
        if (attributes.Size() != 1) detail::Fail("it needs one value.");
        const auto& [key, value] = *attributes.cbegin();
        if (key == L"value") return value.Value<NDArrayView>().DeepClone();
        if (!key.starts_with(L"value_int") && !key.starts_with(L"value_float")) detail::Reject("it holds no numbers.");
        const std::vector<double> numbers = detail::FromList<double>(value);
        return detail::FromDoubles(numbers, key.starts_with(L"value_int") ? DataType::Int64 : DataType::Float,
                                   key.ends_with(L's') ? NDShape{numbers.size()} : NDShape(),
                                   DeviceDescriptor::CPUDevice());
    }

    void Inline(proto::FunctionProto& function, const proto::NodeProto& call, Spec spec, Scope& outer,
                std::vector<Spec>& nodes) {
        if (outer.calls == kMaxCallDepth) detail::Fail("functions may call each other only {} deep.", kMaxCallDepth);
        if (spec.captures > 0 || call.output_size() > function.output_size())
            detail::Reject("its call does not fit the function.");
        Scope scope{nullptr, StandardOpset(function.opset_import(), outer.opset), &spec.attributes, outer.bodies,
                    outer.calls + 1};
        std::vector<Body> bodies;
        auto [defaults, isNew] = m_defaults.try_emplace(&function);
        if (isNew) defaults->second = DefaultsOf(function);
        for (proto::AttributeProto& given : defaults->second)
            if (!spec.attributes.Contains(Wide(given.name())))
                spec.attributes[Wide(given.name())] = ReadAttribute(given, scope, bodies);
        spec.inputs.resize(function.input_size());
        for (int i = 0; i < function.input_size(); ++i) scope.names[function.input(i)] = spec.inputs[i];
        for (proto::NodeProto& node : *function.mutable_node()) ReadNode(node, scope, nodes);
        for (int i = 0; i < call.output_size(); ++i)
            if (!call.output(i).empty())
                nodes.push_back({L"Identity", scope.opset, {scope.Find(function.output(i))}, {spec.outputs[i]}});
    }

    void ReadNode(proto::NodeProto& node, Scope& scope, std::vector<Spec>& nodes) {
        if (++m_nodeCount > kMaxNodes) detail::Fail("it may have at most {} nodes.", kMaxNodes);
        const std::string& name = node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name();
        Spec spec{Wide(node.op_type()), scope.opset};
        Attempt("the node", name, [&] {
            for (const std::string& input : node.input()) spec.inputs.push_back(scope.Find(input));
            ReadAttributes(node, scope, spec);
        });
        for (const std::string& output : node.output()) spec.outputs.push_back(Define(output, scope));
        Attempt("the node", name, [&] {
            if (const auto function = m_functions.find({node.domain(), node.op_type()}); function != m_functions.end())
                return Inline(*function->second, node, std::move(spec), scope, nodes);
            const bool isStandard = node.domain().empty() || node.domain() == "ai.onnx";
            if (!isStandard || !IsSupported(spec.op))
                detail::Reject("the operator {}{}{} of opset {}", node.domain(), node.domain().empty() ? "" : ".",
                               node.op_type(), OpsetOf(node, scope));
            if (spec.op != L"Constant" || spec.outputs.size() != 1)
                nodes.push_back(std::move(spec));
            else if (m_unsupported.empty())
                m_model.stored[spec.outputs[0]] = {ValueOfConstant(spec.attributes), false};
        });
    }

    proto::ModelProto& m_file;
    const Origin& m_origin;
    Model m_model;
    std::map<std::pair<std::string, std::string>, proto::FunctionProto*> m_functions;
    std::map<const proto::FunctionProto*, std::vector<proto::AttributeProto>> m_defaults;
    std::map<const proto::TensorProto*, NDArrayViewPtr> m_tensors;
    std::map<std::string, std::vector<std::string>> m_unsupported;  // For each cause, where it is.
    std::set<std::wstring> m_taken;
    size_t m_renamed = 0, m_nodeCount = 0;
};

}  // namespace

// The first field is the format's version. CNTK's files begin in the same way, but with 1 or 2.
bool BeginsOnnx(std::istream& stream) {
    if (stream.peek() != 0x08) return false;
    stream.get();
    const int version = stream.peek();
    stream.unget();
    return version >= 3 && version <= 32;
}

Model ReadFile(std::istream& stream, const Origin& origin) {
    proto::ModelProto file;
    if (!file.ParseFromIstream(&stream) || !file.has_graph() || file.graph().output_size() == 0)
        detail::Fail("it is not an ONNX model with outputs, or is damaged or cut short.");
    return Reader(file, origin).Run();
}

}  // namespace CNTK::imported
