// Living beside the interpreter: its lock, its reference counts and its exceptions.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>

#include <exception>
#include <memory>

namespace CNTK::python {

namespace nb = nanobind;

/// A Python object that C++ keeps. Any thread may drop it, without the GIL and under any lock: the count falls later.
using Kept = std::shared_ptr<PyObject>;
Kept Keep(nb::handle object);
/// Lowers the counts of what has been dropped. It needs the GIL.
void ReleaseDropped();

/// Python ends any other thread that asks for the GIL while it exits, by unwinding frames that cannot be unwound.
[[noreturn]] void SleepUntilExit();

/// Lets other Python threads run for the rest of a scope.
class WithoutGil {
public:
    WithoutGil() : m_thread(PyEval_SaveThread()) {}
    WithoutGil(const WithoutGil&) = delete;
    WithoutGil& operator=(const WithoutGil&) = delete;
    ~WithoutGil();

private:
    PyThreadState* m_thread;
};

/// Marks a bound function that computes or waits.
constexpr nb::call_guard<WithoutGil> kReleasesGil;

/// Returns `work()`, which must not touch Python.
template <typename Work>
auto Unlocked(const Work& work) {
    const WithoutGil scope;
    return work();
}

/// Carries a callback's exception through the library, and back to Python with its type and traceback.
struct CallbackError : std::exception {
    explicit CallbackError(const nb::python_error& error) : raised(Keep(error.value())) {}
    const char* what() const noexcept override { return "a Python callback raised an exception."; }

    Kept raised;
};

/// Returns `work()`, which runs with the GIL. Any thread may call it.
template <typename Work>
auto CallPython(const Work& work) {
    try {
        const nb::gil_scoped_acquire gil;
        try {
            return work();
        } catch (const nb::python_error& error) {
            throw CallbackError(error);
        }
    } catch (abi::__forced_unwind&) {
        SleepUntilExit();
    }
}

/// The Python object that owns a C++ one, and to which that passes its virtual calls. The reference is weak, so the
/// collector sees every cycle. Whatever uses such an object in C++ keeps its owner in Python.
class Owner {
public:
    explicit Owner(nb::handle object) : m_reference(Keep(nb::weakref(object))) {}

    /// None if it is gone. Both need the GIL.
    nb::object Get() const { return nb::handle(m_reference.get())(); }
    nb::object Method(const char* name) const;

    /// Calls a method from any thread, and converts what it returns.
    template <typename Result = void, typename... Arguments>
    Result Call(const char* method, const Arguments&... arguments) const {
        return CallPython([&] {
            const nb::object result = Method(method)(arguments...);
            if constexpr (!std::is_void_v<Result>) return nb::cast<Result>(result);
        });
    }

private:
    Kept m_reference;
};

/// Marks a callback that one of the library's own threads may make. Python's exit waits for it, and refuses new ones.
class BackgroundCall {
public:
    BackgroundCall();
    BackgroundCall(const BackgroundCall&) = delete;
    BackgroundCall& operator=(const BackgroundCall&) = delete;
    ~BackgroundCall();
};

/// Installs the translation of exceptions, and the handlers for fork and exit.
void AttachToInterpreter();

}  // namespace CNTK::python
