// The macros, the error functions, the pointer types and namespace Internal. CNTKLibrary.h includes it.
#pragma once

#include <cwchar>

#include "cntk/common.h"
#include "cntk/error.h"

#ifndef CNTK_HEADERONLY_DEFINITIONS
#include "cntk/bindings.h"
#include "cntk/comparison.h"
#include "cntk/ops/sequence_steps.h"
#include "cntk/settings.h"
#include "cntk/switches.h"
#include "cntk/timing.h"
#endif

// Spellings of Microsoft's compiler, which CNTK supplied elsewhere.
#ifndef __declspec_noreturn
#define __declspec_noreturn __attribute__((noreturn))
#endif
#ifndef _countof
#define _countof(array) (sizeof(array) / sizeof((array)[0]))
#endif
/// A copy, for `free` to release.
inline wchar_t* _wcsdup(const wchar_t* text) { return wcsdup(text); }  // NOLINT(readability-identifier-naming)

namespace CNTK {

// Programs may name these pointers, but nothing makes or takes one.
class Accumulator;
class Learners;
class PackedValue;
class UserFunctionFactory;
namespace detail {
struct VariableFields;
}
using AccumulatorPtr = std::shared_ptr<Accumulator>;
using LearnersPtr = std::shared_ptr<Learners>;
using PackedValuePtr = std::shared_ptr<PackedValue>;
using PackedValueWeakPtr = std::weak_ptr<PackedValue>;
using UserFunctionFactoryPtr = std::shared_ptr<UserFunctionFactory>;
using VariableFieldsPtr = std::shared_ptr<detail::VariableFields>;

}  // namespace CNTK
