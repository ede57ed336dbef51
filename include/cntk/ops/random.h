// Operators that draw random numbers.
//
// Each has a stream of its own, and draws afresh at every Forward. Its seed and its position in the stream are saved
// with the model, and give the same numbers on every device. Only Dropout has a gradient.
#pragma once

#include "cntk/function.h"
#include "cntk/settings.h"

namespace CNTK {

/// In training, zeroes each element with probability `rate` and divides the others by 1 - rate. Otherwise it does
/// nothing. Function::SetAttribute changes the rate.
CNTK_API FunctionPtr Dropout(const Variable& operand, double rate,
                             unsigned long seed = SentinelValueForAutoSelectRandomSeed, const std::wstring& name = L"");

// ---- Distributions; the Like forms take the operand's shape, type and dynamic axes ----

/// Evenly spread between two bounds.
CNTK_API FunctionPtr UniformRandom(const NDShape& shape, DataType type, double low = 0, double high = 1,
                                   unsigned long seed = SentinelValueForAutoSelectRandomSeed,
                                   const std::wstring& name = L"");
CNTK_API FunctionPtr UniformRandomLike(const Variable& operand, double low = 0, double high = 1,
                                       unsigned long seed = SentinelValueForAutoSelectRandomSeed,
                                       const std::wstring& name = L"");

/// Gaussian, with `scale` as the standard deviation.
CNTK_API FunctionPtr NormalRandom(const NDShape& shape, DataType type, double mean = 0, double scale = 1,
                                  unsigned long seed = SentinelValueForAutoSelectRandomSeed,
                                  const std::wstring& name = L"");
CNTK_API FunctionPtr NormalRandomLike(const Variable& operand, double mean = 0, double scale = 1,
                                      unsigned long seed = SentinelValueForAutoSelectRandomSeed,
                                      const std::wstring& name = L"");

/// location - scale log(-log u), for a uniform u.
CNTK_API FunctionPtr GumbelRandom(const NDShape& shape, DataType type, double location = 0, double scale = 1,
                                  unsigned long seed = SentinelValueForAutoSelectRandomSeed,
                                  const std::wstring& name = L"");
CNTK_API FunctionPtr GumbelRandomLike(const Variable& operand, double location = 0, double scale = 1,
                                      unsigned long seed = SentinelValueForAutoSelectRandomSeed,
                                      const std::wstring& name = L"");

/// 1 with probability `mean`, else 0.
CNTK_API FunctionPtr BernoulliRandom(const NDShape& shape, DataType type, double mean = 0.5,
                                     unsigned long seed = SentinelValueForAutoSelectRandomSeed,
                                     const std::wstring& name = L"");
CNTK_API FunctionPtr BernoulliRandomLike(const Variable& operand, double mean = 0.5,
                                         unsigned long seed = SentinelValueForAutoSelectRandomSeed,
                                         const std::wstring& name = L"");

// ---- Sampling classes ----

/// Draws classes in proportion to their `weights`, as a sparse one-hot [classes x samples]. Without duplicates there
/// must be more classes than samples.
CNTK_API FunctionPtr RandomSample(const Variable& weights, size_t samples, bool allowDuplicates,
                                  unsigned long seed = SentinelValueForAutoSelectRandomSeed,
                                  const std::wstring& name = L"");
/// How often each class is to be expected in such a sample. Without duplicates it is an estimate.
CNTK_API FunctionPtr RandomSampleInclusionFrequency(const Variable& weights, size_t samples, bool allowDuplicates,
                                                    unsigned long seed = SentinelValueForAutoSelectRandomSeed,
                                                    const std::wstring& name = L"");

}  // namespace CNTK
