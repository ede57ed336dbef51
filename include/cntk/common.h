// The export macro, forward declarations and pointer types that every other header needs.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

/// Marks what the shared library exports.
#define CNTK_API __attribute__((visibility("default")))

namespace CNTK {

using std::size_t;

class Axis;
class BackPropState;
class DeviceDescriptor;
class Dictionary;
class DictionaryValue;
class Evaluator;
class Function;
class Learner;
class MinibatchSource;
class NDArrayView;
class NDMask;
class NDShape;
class ProgressWriter;
class Trainer;
class Value;
class Variable;
template <typename T>
class CNTK_API TrainingParameterSchedule;  // Clang takes a template's visibility from its first declaration.

using BackPropStatePtr = std::shared_ptr<BackPropState>;
using DictionaryPtr = std::shared_ptr<Dictionary>;
using EvaluatorPtr = std::shared_ptr<Evaluator>;
using FunctionPtr = std::shared_ptr<Function>;
using LearnerPtr = std::shared_ptr<Learner>;
using MinibatchSourcePtr = std::shared_ptr<MinibatchSource>;
using NDArrayViewPtr = std::shared_ptr<NDArrayView>;
using NDMaskPtr = std::shared_ptr<NDMask>;
using ProgressWriterPtr = std::shared_ptr<ProgressWriter>;
using TrainerPtr = std::shared_ptr<Trainer>;
using ValuePtr = std::shared_ptr<Value>;

/// The type of row indices and column starts in sparse arrays.
using SparseIndexType = int;

/// Makes an object that a `...Ptr` owns. A class may befriend this template, and keep its constructors private.
template <typename T, typename... Arguments>
std::shared_ptr<T> MakeSharedObject(Arguments&&... arguments) {
    // Friendship would not extend to std::make_shared, or to the default deleter.
    return std::shared_ptr<T>(new T(std::forward<Arguments>(arguments)...), [](T* object) { delete object; });
}

namespace Internal {

/// The base of the shared classes. Programs from before CNTK 2.0 name it in their deleters.
class CNTK_API ReferenceCount {
public:
    ReferenceCount() = default;
    ReferenceCount(const ReferenceCount&) = delete;
    ReferenceCount& operator=(const ReferenceCount&) = delete;
    virtual ~ReferenceCount();
};

}  // namespace Internal

using Internal::ReferenceCount;

/// Something that can be stored as a Dictionary.
class CNTK_API IDictionarySerializable {
public:
    /// The object's stored form.
    virtual Dictionary Serialize() const = 0;
    /// The version of that form.
    virtual size_t CurrentVersion() const = 0;

protected:
    IDictionarySerializable() = default;
    IDictionarySerializable(const IDictionarySerializable&) = default;
    IDictionarySerializable& operator=(const IDictionarySerializable&) = default;
    virtual ~IDictionarySerializable() = default;
};

}  // namespace CNTK
