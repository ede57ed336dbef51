// How parameters get their first values. A seed gives the same numbers as in CNTK.
//
// Several scale by the parameter's fans. Its first `filterRank` axes (default 0) are a filter's; of the others, the
// first `outputRank` (default 1), or the last if that is negative, are outputs, and the rest inputs. For a
// convolution's kernel [width x height x channels x maps], pass outputRank -1 and filterRank 2.
#pragma once

#include <climits>

#include "cntk/dictionary.h"
#include "cntk/settings.h"

namespace CNTK {

using ParameterInitializer = Dictionary;

/// As a rank, asks for the default.
constexpr int SentinelValueForInferParamInitRank = INT_MAX;
constexpr int DefaultParamInitScale = 1;
constexpr int DefaultParamInitOutputRank = 1;
constexpr int DefaultParamInitFilterRank = 0;

/// Every element is `value`.
CNTK_API ParameterInitializer ConstantInitializer(double value = 0);
/// Uniform between -scale and scale.
CNTK_API ParameterInitializer UniformInitializer(double scale,
                                                 unsigned long seed = SentinelValueForAutoSelectRandomSeed);
/// Normal with deviation `scale`, redrawn beyond twice that.
CNTK_API ParameterInitializer TruncatedNormalInitializer(double scale = DefaultParamInitScale,
                                                         unsigned long seed = SentinelValueForAutoSelectRandomSeed);
/// Normal with deviation `scale`.
CNTK_API ParameterInitializer NormalInitializer(double scale, int outputRank = SentinelValueForInferParamInitRank,
                                                int filterRank = SentinelValueForInferParamInitRank,
                                                unsigned long seed = SentinelValueForAutoSelectRandomSeed);
/// Uniform with variance 1 / fan-in.
CNTK_API ParameterInitializer XavierInitializer(double scale = DefaultParamInitScale,
                                                int outputRank = SentinelValueForInferParamInitRank,
                                                int filterRank = SentinelValueForInferParamInitRank,
                                                unsigned long seed = SentinelValueForAutoSelectRandomSeed);
/// Uniform with variance 2 / (fan-in + fan-out).
CNTK_API ParameterInitializer GlorotUniformInitializer(double scale = DefaultParamInitScale,
                                                       int outputRank = SentinelValueForInferParamInitRank,
                                                       int filterRank = SentinelValueForInferParamInitRank,
                                                       unsigned long seed = SentinelValueForAutoSelectRandomSeed);
/// Normal with variance 2 / (fan-in + fan-out).
CNTK_API ParameterInitializer GlorotNormalInitializer(double scale = DefaultParamInitScale,
                                                      int outputRank = SentinelValueForInferParamInitRank,
                                                      int filterRank = SentinelValueForInferParamInitRank,
                                                      unsigned long seed = SentinelValueForAutoSelectRandomSeed);
/// Uniform with variance 2 / fan-in.
CNTK_API ParameterInitializer HeUniformInitializer(double scale = DefaultParamInitScale,
                                                   int outputRank = SentinelValueForInferParamInitRank,
                                                   int filterRank = SentinelValueForInferParamInitRank,
                                                   unsigned long seed = SentinelValueForAutoSelectRandomSeed);
/// Normal with variance 2 / fan-in.
CNTK_API ParameterInitializer HeNormalInitializer(double scale = DefaultParamInitScale,
                                                  int outputRank = SentinelValueForInferParamInitRank,
                                                  int filterRank = SentinelValueForInferParamInitRank,
                                                  unsigned long seed = SentinelValueForAutoSelectRandomSeed);
/// The kernel [width x height x channels x channels] with which a transposed convolution interpolates each channel.
CNTK_API ParameterInitializer BilinearInitializer(size_t kernelWidth, size_t kernelHeight);
/// The initializer with these ranks wherever it left them to the default.
CNTK_API ParameterInitializer RandomInitializerWithRank(const ParameterInitializer& initializer, int outputRank,
                                                        int filterRank);

}  // namespace CNTK
