// Saving as ONNX. The graph is lowered as for inference and its kernel program translated, so that there is a rule per
// kind of instruction rather than per operator.
#pragma once

#include <string>

#include "cntk/function.h"

namespace CNTK::onnx {

/// Throws `std::invalid_argument`, naming the node, if one has no ONNX form. Nothing is written then.
void Export(const Function& function, const std::wstring& path, bool externalData);

}  // namespace CNTK::onnx
