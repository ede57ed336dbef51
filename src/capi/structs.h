// The C API's structs, to and from the library's types. What is returned belongs to the C caller.
#pragma once

#include <string>
#include <vector>

#include "CNTKLibraryC.h"
#include "cntk/variable.h"

namespace CNTK::capi {

NDShape FromC(const CNTK_Shape& shape);
DeviceDescriptor FromC(const CNTK_DeviceDescriptor& device);
CNTK_DeviceDescriptor ToC(const DeviceDescriptor& device);

CNTK_DeviceDescriptor* NewList(const std::vector<DeviceDescriptor>& devices);
CNTK_Variable* NewList(const std::vector<Variable>& variables);
/// The arrays must be dense floats.
CNTK_Value* NewList(const std::vector<NDArrayViewPtr>& arrays);

/// The variable that goes by this name in NewList, or has it as its uid. `role` is for the message if none does.
Variable Named(const std::wstring& name, const std::vector<Variable>& variables, const char* role);

}  // namespace CNTK::capi
