// How the examples learn.
#pragma once

#include <span>

#include "CNTKLibrary.h"

namespace examples {

/// Teaches `scores` to pick the one-hot `labels`, with Adam, and shows the progress. The learning rate falls in a
/// straight line, from `rate` to zero after the last epoch.
CNTK::TrainerPtr ClassifierTrainer(const CNTK::FunctionPtr& scores, const CNTK::Variable& labels, double rate,
                                   size_t epochs, size_t epochSamples);

/// Calls `visit` with each run of `size` items. The last run may be shorter.
template <typename Item, typename Visit>
void ForEachMinibatch(const std::vector<Item>& items, size_t size, const Visit& visit) {
    for (size_t first = 0; first < items.size(); first += size)
        visit(std::span(items).subspan(first, std::min(size, items.size() - first)));
}

/// The outputs of a model for each sequence of a minibatch: numbers, or with `size_t` the indices of one-hot steps.
template <typename T>
std::vector<std::vector<T>> Predict(const CNTK::FunctionPtr& model,
                                    const std::unordered_map<CNTK::Variable, CNTK::ValuePtr>& arguments) {
    std::unordered_map<CNTK::Variable, CNTK::ValuePtr> outputs = {{model->Output(), nullptr}};
    model->Evaluate(arguments, outputs);
    std::vector<std::vector<T>> sequences;
    outputs.at(model->Output())->CopyVariableValueTo(model->Output(), sequences);
    return sequences;
}

inline double Percent(size_t part, size_t whole) {
    return 100 * static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace examples
