// Exports a Function and reads it back with ONNX's own library.
#pragma once

#include <onnx/onnx_pb.h>

#include "support/testing.h"

namespace CNTK::test {

/// The model in a file. It throws unless ONNX's checker and strict shape inference accept it.
::onnx::ModelProto ReadChecked(const std::filesystem::path& path);

/// Makes a case for run_cases.py: a folder with the exported model, its inputs and our outputs. The inputs' padding is
/// NaN, so that it shows if it leaks. Returns the model's path.
std::filesystem::path WriteCase(const std::filesystem::path& folder, const FunctionPtr& function, const Values& values);

}  // namespace CNTK::test
