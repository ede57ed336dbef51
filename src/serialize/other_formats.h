// Telling what a file is, once it has turned out not to be what was asked for.
#pragma once

#include <functional>
#include <iosfwd>
#include <string_view>

namespace CNTK::detail {

/// As `expected`, each keeps the error of a damaged file of its format.
constexpr std::string_view kOnnx = "an ONNX model, which Function::Load reads";
constexpr std::string_view kSafetensors = "a safetensors file, which has weights but no graph. LoadWeights reads it";

/// Runs `read`, which says whether it found anything in the stream. If it found nothing or throws, and the stream can
/// seek and is in a well-known format of another kind, the error names that format.
void ReadOrNameFormat(std::istream& stream, const std::function<bool()>& read, std::string_view expected = {});

}  // namespace CNTK::detail
