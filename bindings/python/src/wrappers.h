// How the library's types appear in Python.
//
// The classes of the package are plain Python. Each instance has a `_handle`, which holds the C++ object. The casters
// here look into it, and wrap what C++ returns in the class that the package has named for that type.
#pragma once

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unordered_map.h>
#include <nanobind/stl/unordered_set.h>
#include <nanobind/stl/vector.h>
#include <nanobind/stl/wstring.h>

#include "CNTKLibraryExperimental.h"
#include "cntk/modern.h"
#include "interpreter.h"

namespace CNTK::python {

template <typename T>
struct Handle {
    explicit Handle(T held) : value(std::move(held)) {}
    Handle(Handle&&) noexcept = default;
    ~Handle() {
        if constexpr (requires { value.use_count(); }) {
            // Its destructor may wait for a reader, or free a large graph.
            if (value.use_count() == 1 && kMayTakeLong) Unlocked([&] { value.reset(); });
            value.reset();
        }
        if constexpr (std::is_same_v<T, Variable>) value = Variable();
        ReleaseDropped();
    }

    static constexpr bool kMayTakeLong = !std::is_same_v<T, ValuePtr> && !std::is_same_v<T, NDArrayViewPtr>;

    T value;
    /// A Python object that `value` keeps, for the collector to see once nothing else shares `value`.
    PyObject* kept = nullptr;
};

/// A Dictionary of its own, or a Function's custom attributes.
struct SharedDictionary {
    Dictionary& Get() const { return own ? *own : function->GetCustomAttributes(); }

    DictionaryPtr own;
    FunctionPtr function;
};

/// The class in which results of a type are wrapped.
template <typename T>
inline PyObject* g_wrapperClass = nullptr;

/// The object's `_handle`, or null.
nb::object HandleOf(nb::handle wrapper) noexcept;
/// A new instance whose `__init__` has not run.
nb::object Wrap(PyObject* wrapperClass, const nb::object& handle);

template <typename T>
nb::object NewHandle(T value) {
    return nb::cast(Handle<T>(std::move(value)));
}

template <typename T>
bool Unwrap(nb::handle handle, T& value) noexcept {
    if (!handle || !nb::isinstance<Handle<T>>(handle) || !nb::inst_ready(handle)) return false;
    value = nb::inst_ptr<Handle<T>>(handle)->value;
    return true;
}
/// A Function with one output serves as a Variable.
bool UnwrapVariable(nb::handle handle, Variable& variable) noexcept;

template <typename T>
PyObject* WrapperClassFor(const T& value) {
    if constexpr (std::is_base_of_v<Variable, T>)
        return value.IsParameter()  ? g_wrapperClass<Parameter>
               : value.IsConstant() ? g_wrapperClass<Constant>
                                    : g_wrapperClass<Variable>;
    else
        return g_wrapperClass<T>;
}

/// The result of a caster, which reports errors as Python does.
template <typename Make>
nb::handle OrNull(const Make& make) noexcept {
    try {
        return nb::object(make()).release();
    } catch (nb::python_error& error) {
        error.restore();
    } catch (const std::exception& error) {
        PyErr_SetString(PyExc_RuntimeError, error.what());
    }
    return {};
}

// NOLINTBEGIN(readability-identifier-naming): these are nanobind's names.

/// Converts a `T` that wrappers hold as a `Held`: the same type, its base class, or a pointer to it.
template <typename T, typename Held = T>
struct WrapperCaster {
    using Value = T;
    static constexpr auto Name = nb::detail::const_name("object");
    template <typename Wanted>
    using Cast = std::conditional_t<std::is_pointer_v<Wanted>, T*, T&>;
    template <typename Wanted>
    static constexpr bool can_cast() {
        return true;
    }

    bool from_python(nb::handle source, std::uint32_t /*flags*/, nb::detail::cleanup_list* /*cleanup*/) noexcept {
        const nb::object handle = HandleOf(source);
        if constexpr (std::is_same_v<Held, Variable>) {
            Variable variable;
            if (!UnwrapVariable(handle, variable) || (std::is_same_v<T, Parameter> && !variable.IsParameter()) ||
                (std::is_same_v<T, Constant> && !variable.IsConstant()))
                return false;
            m_value.emplace(variable);
        } else {
            if (!handle || !nb::isinstance<Handle<Held>>(handle)) return false;
            m_value.emplace(nb::inst_ptr<Handle<Held>>(handle)->value);
        }
        return true;
    }

    static nb::handle from_cpp(const T& value, nb::rv_policy /*policy*/, nb::detail::cleanup_list* /*list*/) noexcept {
        return OrNull([&]() -> nb::object {
            if constexpr (requires { value.use_count(); })
                if (!value) return nb::none();
            return Wrap(WrapperClassFor(value), NewHandle<Held>(value));
        });
    }

    explicit operator T*() { return &static_cast<T&>(*this); }
    explicit operator T&() {
        if constexpr (std::is_same_v<Held, std::shared_ptr<T>>)
            return **m_value;
        else
            return *m_value;
    }

private:
    std::optional<std::conditional_t<std::is_same_v<Held, Variable>, T, Held>> m_value;
};

/// A tuple, with the axes in Python's order.
struct ShapeCaster : nb::detail::make_caster<std::vector<std::int64_t>> {
    template <typename Wanted>
    using Cast = NDShape;

    static nb::handle from_cpp(const NDShape& shape, nb::rv_policy /*policy*/,
                               nb::detail::cleanup_list* /*list*/) noexcept {
        const std::vector<std::int64_t> reversed(shape.Dimensions().rbegin(), shape.Dimensions().rend());
        return OrNull([&] { return nb::tuple(nb::cast(reversed)); });
    }
    explicit operator NDShape() { return std::vector<size_t>(value.rbegin(), value.rend()); }
};

/// The enumerator's number.
template <typename Enum>
struct NumberCaster : nb::detail::make_caster<unsigned> {
    template <typename Wanted>
    using Cast = Enum;

    static nb::handle from_cpp(Enum given, nb::rv_policy /*policy*/, nb::detail::cleanup_list* /*list*/) noexcept {
        return PyLong_FromUnsignedLong(static_cast<unsigned>(given));
    }
    explicit operator Enum() { return static_cast<Enum>(value); }
};

/// A copy, either way.
struct DictionaryCaster : WrapperCaster<SharedDictionary> {
    template <typename Wanted>
    using Cast = Dictionary;

    static nb::handle from_cpp(const Dictionary& dictionary, nb::rv_policy policy,
                               nb::detail::cleanup_list* list) noexcept {
        return WrapperCaster::from_cpp({std::make_shared<Dictionary>(dictionary)}, policy, list);
    }
    explicit operator Dictionary() { return static_cast<SharedDictionary&>(*this).Get(); }
};

// NOLINTEND(readability-identifier-naming)

using ValueMap = std::unordered_map<Variable, ValuePtr>;

}  // namespace CNTK::python

namespace nanobind::detail {

// clang-format off
#define CNTK_CASTER(Type, ...) template <> struct type_caster<CNTK::Type> : CNTK::python::__VA_ARGS__ {}
#define CNTK_VALUE_CASTER(Type) CNTK_CASTER(Type, WrapperCaster<CNTK::Type>)
#define CNTK_NUMBER_CASTER(Type) CNTK_CASTER(Type, NumberCaster<CNTK::Type>)
#define CNTK_POINTER_CASTER(Type) \
    CNTK_CASTER(Type, WrapperCaster<CNTK::Type, std::shared_ptr<CNTK::Type>>); \
    template <> struct type_caster<std::shared_ptr<CNTK::Type>> : CNTK::python::WrapperCaster<std::shared_ptr<CNTK::Type>> {}
// clang-format on

CNTK_CASTER(NDShape, ShapeCaster);
CNTK_CASTER(Dictionary, DictionaryCaster);
CNTK_CASTER(Parameter, WrapperCaster<CNTK::Parameter, CNTK::Variable>);
CNTK_CASTER(Constant, WrapperCaster<CNTK::Constant, CNTK::Variable>);

CNTK_VALUE_CASTER(Axis);
CNTK_VALUE_CASTER(DeviceDescriptor);
CNTK_VALUE_CASTER(DictionaryValue);
CNTK_VALUE_CASTER(LearningRateSchedule);
CNTK_VALUE_CASTER(MinibatchSizeSchedule);
CNTK_VALUE_CASTER(Variable);
CNTK_VALUE_CASTER(python::SharedDictionary);

CNTK_POINTER_CASTER(BackPropState);
CNTK_POINTER_CASTER(DistributedCommunicator);
CNTK_POINTER_CASTER(Evaluator);
CNTK_POINTER_CASTER(Function);
CNTK_POINTER_CASTER(Generator);
CNTK_POINTER_CASTER(Internal::TensorBoardFileWriter);
CNTK_POINTER_CASTER(Learner);
CNTK_POINTER_CASTER(MinibatchSource);
CNTK_POINTER_CASTER(NDArrayView);
CNTK_POINTER_CASTER(ProgressWriter);
CNTK_POINTER_CASTER(TrainingSession);
CNTK_POINTER_CASTER(Value);

CNTK_NUMBER_CASTER(DataType);
CNTK_NUMBER_CASTER(DataUnit);
CNTK_NUMBER_CASTER(DeviceKind);
CNTK_NUMBER_CASTER(ModelFormat);
CNTK_NUMBER_CASTER(PaddingMode);
CNTK_NUMBER_CASTER(ParameterCloningMethod);
CNTK_NUMBER_CASTER(PoolingType);
CNTK_NUMBER_CASTER(StorageFormat);
CNTK_NUMBER_CASTER(StoredPrecision);
CNTK_NUMBER_CASTER(TraceLevel);
CNTK_NUMBER_CASTER(VariableKind);

}  // namespace nanobind::detail
