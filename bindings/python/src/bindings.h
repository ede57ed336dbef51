// The parts of the module `cntk._core`. Its functions only convert: the package gives them CNTK's names and defaults.
#pragma once

#include "wrappers.h"

namespace CNTK::python {

void BindWrappers(nb::module_ module);
void BindSettings(nb::module_ module);
void BindArrays(nb::module_ module);
void BindDictionaries(nb::module_ module);
void BindVariables(nb::module_ module);
void BindFunctions(nb::module_ module);
void BindUserFunctions(nb::module_ module);
void BindOperators(nb::module_ module);
void BindModern(nb::module_ module);
void BindLearners(nb::module_ module);
void BindProgress(nb::module_ module);
void BindReaders(nb::module_ module);
void BindTraining(nb::module_ module);
void BindDistributed(nb::module_ module);

/// A view that borrows a contiguous NumPy array, and keeps it alive.
NDArrayViewPtr Borrow(nb::handle array, bool readOnly);
/// A dense copy for NumPy.
nb::object CopyToNumPy(const NDArrayView& view);

/// Values by variable. A NumPy array among them is borrowed.
ValueMap Arguments(const nb::dict& given);
/// A null Value for each.
ValueMap Wanted(const std::vector<Variable>& variables);
/// The Values of `variables`, which nothing else may share. With `asNumPy`, those that are dense and have no sequence
/// axis become arrays, without a copy.
nb::list Results(const ValueMap& computed, const std::vector<Variable>& variables, bool asNumPy);

/// A stream's name, id, storage format, element type and sample shape, and its two flags.
using StreamFields = std::tuple<std::wstring, size_t, StorageFormat, DataType, NDShape, bool, bool>;
StreamInformation StreamFrom(const StreamFields& fields);
/// The source that an object with `_stream_fields` and `_next_for_session` stands for.
MinibatchSourcePtr SourceInPython(nb::handle source);

}  // namespace CNTK::python
