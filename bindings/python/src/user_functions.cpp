// Nodes that are written in Python. Operands and outputs go by position; `UserFunction` gives them their variables.
#include <algorithm>

#include "bindings.h"

namespace CNTK::python {
namespace {

struct PythonState final : BackPropState {
    PythonState(nb::handle saved, const DeviceDescriptor& device)
        : BackPropState(nullptr, device), object(Keep(saved)) {}

    Kept object;
};

// Unlike a learner or a writer, a node keeps its Python object, since any number of graphs may share it.
class PythonFunction final : public Function {
public:
    PythonFunction(nb::handle self, const std::vector<Variable>& operands, const Dictionary& attributes,
                   const std::wstring& name)
        : Function(operands, attributes, name), m_self(Keep(self)) {}

    nb::handle Self() const { return m_self.get(); }

    const std::wstring& OpName() const override { return m_opName ? *m_opName : Function::OpName(); }

    FunctionPtr Clone(const std::vector<Variable>& operands) override {
        return CallPython([&] { return nb::cast<FunctionPtr>(Method("_clone")(operands)); });
    }

    Dictionary Serialize() const override {
        return CallPython([&] { return nb::cast<Dictionary>(Method("_stored_state")()); });
    }

    void Backward(const BackPropStatePtr& state, const ValueMap& rootGradients, ValueMap& gradients) override {
        const auto* saved = dynamic_cast<const PythonState*>(state.get());
        if (saved == nullptr) InvalidArgument("%S: backward needs the state of its own forward.", OpName().c_str());
        const std::vector<Variable> operands = Inputs();
        std::vector<ValuePtr> roots;
        for (const Variable& output : RawOutputs()) roots.push_back(rootGradients.at(output));
        std::vector<size_t> wanted;
        for (size_t i = 0; i < operands.size(); ++i)
            if (gradients.contains(operands[i])) wanted.push_back(i);
        CallPython([&] {
            const nb::object results = Method("_backward")(nb::handle(saved->object.get()), roots, wanted);
            for (const auto& [index, value] : nb::cast<std::vector<std::pair<size_t, ValuePtr>>>(results))
                gradients[operands.at(index)] = value;
        });
    }

private:
    nb::object Method(const char* name) const { return Self().attr(name); }

    bool IsNative() const override { return false; }

    void InferOutputs(std::vector<Variable>& outputs) override {
        CallPython([&] {
            // Not in the constructor: a subclass may set what its name depends on only afterwards.
            if (!m_opName) m_opName = nb::cast<std::wstring>(nb::str(Method("op_name")));
            outputs = nb::cast<std::vector<Variable>>(Method("_infer_outputs")());
        });
    }

    BackPropStatePtr Forward(const std::vector<ValuePtr>& operands, ValueMap& outputs, const DeviceDescriptor& device,
                             const std::unordered_set<Variable>& retainStateFor) override {
        const std::vector<Variable>& variables = RawOutputs();
        return CallPython([&] {
            const nb::object results = Method("_forward")(operands, device, !retainStateFor.empty());
            for (size_t i = 0; i < variables.size(); ++i) outputs[variables[i]] = nb::cast<ValuePtr>(results[1][i]);
            return std::make_shared<PythonState>(results[0], device);
        });
    }

    Kept m_self;
    std::optional<std::wstring> m_opName;
};

class Rebuilder final : public Internal::UDFDeserializeCallbackWrapper {
public:
    explicit Rebuilder(nb::handle rebuild) : m_rebuild(Keep(rebuild)) {}

    FunctionPtr operator()(const std::vector<Variable>& operands, const std::wstring& name,
                           const Dictionary& state) const override {
        return CallPython([&] { return nb::cast<FunctionPtr>(nb::handle(m_rebuild.get())(operands, name, state)); });
    }

private:
    Kept m_rebuild;
};

}  // namespace

void BindUserFunctions(nb::module_ module) {
    module.def("new_handle", [](nb::handle self, const std::vector<Variable>& operands, const Dictionary& attributes,
                                const std::wstring& name) {
        Handle<FunctionPtr> handle(std::make_shared<PythonFunction>(self, operands, attributes, name));
        handle.kept = self.ptr();
        return handle;
    });
    module.def("within", [](const Function& graph) {
        nb::list objects;
        const auto collect = [&](const FunctionPtr& node) {
            if (const auto* inPython = dynamic_cast<const PythonFunction*>(node.get()))
                objects.append(inPython->Self());
        };
        graph.PreorderTraverse(collect, /*intoBlocks=*/true);
        return objects;
    });
    module.def("unowned", &Variable::Unowned);
    module.def("rebuild_with", [](const nb::callable& rebuild) {
        Internal::RegisterUDFDeserializeCallbackWrapper(std::make_shared<Rebuilder>(rebuild));
    });
    module.def("rebuild_native_with", [](const std::wstring& opName, const nb::callable& rebuild) {
        Function::RegisterUDFDeserializeCallback(opName, Rebuilder(rebuild));
    });
}

}  // namespace CNTK::python
