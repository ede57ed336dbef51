// Deserializers that are written in Python.
#pragma once

#include "wrappers.h"

namespace CNTK::python {

/// The deserializer that a `UserDeserializer` stands for.
DataDeserializerPtr DeserializerInPython(nb::handle deserializer);

}  // namespace CNTK::python
