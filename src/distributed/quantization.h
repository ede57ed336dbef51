// Approximate sums of arrays over the workers, with a few bits for each element.
#pragma once

#include <vector>

#include "cntk/array.h"
#include "distributed/transport.h"

namespace CNTK::distributed {

struct Quantization {
    bool zeroThresholdFor1Bit = true;
    bool quantizeOwnStripe = true;
    size_t bits = 1;
};

/// An array to sum, and what rounding has lost so far. All three are writable, dense, and Float or Double.
///
/// The array is a matrix, its first axis by the others. Each worker sums one stripe of its columns.
struct QuantizedTerm {
    NDArrayViewPtr values, residue, stripeResidue;
};

/// The shape of this worker's stripe of an array.
NDShape StripeShape(const NDArrayView& array, size_t worker, size_t workers);

/// Replaces the values by their sums, and updates the residues. docs/distributed.md has the formulas.
void SumQuantized(Transport& transport, const std::vector<QuantizedTerm>& terms, const Quantization& quantization);

}  // namespace CNTK::distributed
