// Sums of a few counts over the workers.
#pragma once

#include <vector>

#include "cntk/distributed.h"

namespace CNTK::distributed {

/// Replaces each number by its total, in one message. Doubles hold counts exactly.
inline void Tally(DistributedCommunicator& communicator, std::vector<double>& numbers) {
    communicator.AggregateInPlace({std::make_shared<NDArrayView>(NDShape{numbers.size()}, numbers)},
                                  communicator.Workers());
}

/// A loss or a metric, which may be null.
inline double FigureOf(const NDArrayViewPtr& scalar) { return scalar ? scalar->AsScalar<double>() : 0; }

inline void SetFigure(const NDArrayViewPtr& scalar, double value) {
    if (scalar) scalar->SetValue(value);
}

}  // namespace CNTK::distributed
