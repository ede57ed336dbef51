#include "bindings.h"

namespace CNTK::python {
namespace {

nb::handle HandleName() {
    static PyObject* const kName = PyUnicode_InternFromString("_handle");
    return kName;
}

// A Python subclass of Function and its node keep each other. Once no graph has the node, that is the whole cycle.
int TraverseFunction(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (!nb::inst_ready(self)) return 0;
    const auto* handle = nb::inst_ptr<Handle<FunctionPtr>>(self);
    if (handle->value.use_count() == 1) Py_VISIT(handle->kept);
    return 0;
}

using Classes = std::unordered_map<std::string, PyObject**>;

template <typename T, typename... Options>
void Declare(nb::module_& module, Classes& classes, const char* name, const Options&... options) {
    nb::class_<Handle<T>>(module, name, options...);
    classes[name] = &g_wrapperClass<T>;
}

}  // namespace

nb::object HandleOf(nb::handle wrapper) noexcept {
    // The generic lookup passes over `__getattr__`, which in a Function searches the graph.
    nb::object handle = nb::steal(PyObject_GenericGetAttr(wrapper.ptr(), HandleName().ptr()));
    if (!handle) PyErr_Clear();
    return handle;
}

nb::object Wrap(PyObject* wrapperClass, const nb::object& handle) {
    if (wrapperClass == nullptr) throw std::logic_error("The package has named no class for this result.");
    nb::object wrapper =
        nb::steal(PyBaseObject_Type.tp_new(reinterpret_cast<PyTypeObject*>(wrapperClass), nb::tuple().ptr(), nullptr));
    if (!wrapper || PyObject_GenericSetAttr(wrapper.ptr(), HandleName().ptr(), handle.ptr()) != 0)
        throw nb::python_error();
    return wrapper;
}

bool UnwrapVariable(nb::handle handle, Variable& variable) noexcept {
    if (Unwrap(handle, variable)) return true;
    FunctionPtr function;
    try {
        if (Unwrap(handle, function)) variable = function->Output();
    } catch (const std::exception&) {
        return false;
    }
    return function != nullptr;
}

void BindWrappers(nb::module_ module) {
    static const PyType_Slot kFunctionSlots[] = {{Py_tp_traverse, reinterpret_cast<void*>(TraverseFunction)}, {}};
    Classes classes = {{"Parameter", &g_wrapperClass<Parameter>}, {"Constant", &g_wrapperClass<Constant>}};
    Declare<Axis>(module, classes, "Axis");
    Declare<BackPropStatePtr>(module, classes, "BackPropState");
    Declare<DistributedCommunicatorPtr>(module, classes, "Communicator");
    Declare<DeviceDescriptor>(module, classes, "DeviceDescriptor");
    Declare<SharedDictionary>(module, classes, "Dictionary");
    Declare<DictionaryValue>(module, classes, "DictionaryValue");
    Declare<EvaluatorPtr>(module, classes, "Evaluator");
    Declare<std::shared_ptr<Internal::TensorBoardFileWriter>>(module, classes, "EventFile");
    Declare<FunctionPtr>(module, classes, "Function", nb::type_slots(kFunctionSlots));
    Declare<std::shared_ptr<Generator>>(module, classes, "Generator");
    Declare<LearnerPtr>(module, classes, "Learner");
    Declare<MinibatchSourcePtr>(module, classes, "MinibatchSource");
    Declare<NDArrayViewPtr>(module, classes, "NDArrayView");
    Declare<ProgressWriterPtr>(module, classes, "ProgressWriter");
    Declare<LearningRateSchedule>(module, classes, "Schedule");
    Declare<MinibatchSizeSchedule>(module, classes, "SizeSchedule");
    Declare<TrainingSessionPtr>(module, classes, "TrainingSession");
    Declare<ValuePtr>(module, classes, "Value");
    Declare<Variable>(module, classes, "Variable");
    module.def("wrap_in", [classes](const std::string& name, const nb::type_object& wrapperClass) {
        *classes.at(name) = wrapperClass.inc_ref().ptr();
    });
}

}  // namespace CNTK::python
