// A model's weights by name, and safetensors files.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cntk/function.h"

namespace CNTK {

/// The parameters, and the constants that have a name, each under a path such as `layer3.attention.query.W`.
///
/// A path has the blocks around the variable, and then its own name. A block without a name goes by its kind, in lower
/// case. Neighbours that would be alike are numbered in the order of their use: `dense.0.W`, `dense.1.W`.
CNTK_API std::vector<std::pair<std::wstring, Variable>> NamedWeights(const FunctionPtr& model);

/// Arrays by name. A file lists each shape in reverse, as Python does, over the same memory.
using NamedArrays = std::map<std::wstring, NDArrayViewPtr>;

/// How a file is to store real numbers.
enum class StoredPrecision { AsTheyAre, Float, Float16, BFloat16 };

/// All the arrays, on the CPU. Those in bfloat16 become Float. The header may take 100 MB.
CNTK_API NamedArrays ReadSafetensors(const std::wstring& path);
/// Replaces the file, whole or not at all.
CNTK_API void WriteSafetensors(const std::wstring& path, const NamedArrays& arrays,
                               StoredPrecision precision = StoredPrecision::AsTheyAre);

struct WeightOptions {
    /// The name that the arrays have for a path, if it is another. An empty one leaves that weight as it is.
    std::function<std::wstring(const std::wstring& path)> rename = nullptr;
    /// Whether a path's matrix comes with its two axes exchanged, as that of PyTorch's `Linear` does for a Dense.
    std::function<bool(const std::wstring& path)> isTransposed = nullptr;
};

/// Gives each of the NamedWeights the array of its name, in its own type, and returns the names that none took. If one
/// is missing or has another shape, it throws with a list of all such, and changes nothing.
CNTK_API std::vector<std::wstring> SetWeights(const FunctionPtr& model, const NamedArrays& arrays,
                                              const WeightOptions& options = {});
/// The same from a safetensors file.
CNTK_API std::vector<std::wstring> LoadWeights(const FunctionPtr& model, const std::wstring& path,
                                               const WeightOptions& options = {});
/// Writes the NamedWeights to a safetensors file.
CNTK_API void SaveWeights(const FunctionPtr& model, const std::wstring& path,
                          StoredPrecision precision = StoredPrecision::AsTheyAre);

}  // namespace CNTK
