#include "interpreter.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <stdexcept>
#include <thread>
#include <utility>

namespace CNTK::python {
namespace {

// A stack without a lock, so that a fork cannot find it half changed.
struct Dropped {
    PyObject* object;
    Dropped* next;
};
std::atomic<Dropped*> g_dropped = nullptr;

std::atomic<int> g_backgroundCalls = 0;
thread_local int t_backgroundCalls = 0;
std::atomic<bool> g_isExiting = false;

void Drop(PyObject* object) {
    auto* entry = new Dropped{object, g_dropped.load()};
    while (!g_dropped.compare_exchange_weak(entry->next, entry)) {
    }
}

void EndBackgroundCalls() {
    g_isExiting = true;
    const WithoutGil scope;
    while (g_backgroundCalls > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

// A message may quote a file's bytes.
void Raise(PyObject* type, const char* message) {
    const nb::object text =
        nb::steal(PyUnicode_DecodeUTF8(message, static_cast<Py_ssize_t>(std::strlen(message)), "replace"));
    if (text) PyErr_SetObject(type, text.ptr());
}

void Translate(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const CallbackError& error) {
        PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(error.raised.get())), error.raised.get());
    } catch (const std::invalid_argument& error) {
        Raise(PyExc_ValueError, error.what());
    } catch (const std::logic_error& error) {
        Raise(PyExc_RuntimeError, error.what());
    } catch (const std::runtime_error& error) {
        Raise(PyExc_RuntimeError, error.what());
    }
}

}  // namespace

Kept Keep(nb::handle object) { return {object.inc_ref().ptr(), Drop}; }

void ReleaseDropped() {
    while (g_dropped.load(std::memory_order_relaxed) != nullptr)
        for (Dropped* entry = g_dropped.exchange(nullptr); entry != nullptr; delete std::exchange(entry, entry->next))
            Py_DECREF(entry->object);
}

void SleepUntilExit() {
    while (true) pause();
}

WithoutGil::~WithoutGil() {
    try {
        PyEval_RestoreThread(m_thread);
        ReleaseDropped();
    } catch (abi::__forced_unwind&) {
        SleepUntilExit();
    }
}

nb::object Owner::Method(const char* name) const {
    const nb::object owner = Get();
    if (owner.is_none()) throw std::runtime_error("The Python object whose method was to be called is gone.");
    return owner.attr(name);
}

BackgroundCall::BackgroundCall() {
    ++g_backgroundCalls;
    // The exiting thread holds no call up: it may still read, from an exit handler.
    if (g_isExiting && PyGILState_GetThisThreadState() == nullptr) {
        --g_backgroundCalls;
        throw std::runtime_error("Python is exiting, so its deserializers are no longer read ahead.");
    }
    ++t_backgroundCalls;
}

BackgroundCall::~BackgroundCall() {
    --t_backgroundCalls;
    --g_backgroundCalls;
}

void AttachToInterpreter() {
    // The library keeps some Python objects for good, as it keeps its own statics.
    nb::set_leak_warnings(false);
    nb::register_exception_translator(Translate);
    nb::module_::import_("atexit").attr("register")(nb::cpp_function(EndBackgroundCalls));
    pthread_atfork(nullptr, nullptr, [] { g_backgroundCalls = t_backgroundCalls; });
}

}  // namespace CNTK::python
