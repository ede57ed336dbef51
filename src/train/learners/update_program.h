// A learner's update, compiled.
#pragma once

#include <compare>
#include <memory>

#include "runtime/executable.h"
#include "train/learners/update_rule.h"

namespace CNTK::train {

/// What an update's program depends on. Sizes and rates are not among it.
struct UpdateForm {
    DataType type, gradientType;
    bool isSparse;
    bool isNoisy;
    auto operator<=>(const UpdateForm&) const = default;
};

/// The arrays of one update.
struct UpdateOperands {
    const NDArrayView& gradient;  ///< Dense, or SparseBlockCol.
    /// The weights and then the state, in Float or Double. They are updated in place.
    std::span<const NDArrayViewPtr> arrays;
    const NDArrayView& parameter;  ///< If it is Float16, it gets the weights, rounded.
    size_t noiseSeed;
};

/// Serves every parameter of one form. The rule and the options fuse into one loop over the parameter and its state.
class UpdateProgram {
public:
    UpdateProgram(const UpdateRule& rule, const AdditionalLearningOptions& options, const UpdateForm& form,
                  const DeviceDescriptor& device);

    void Run(const Iteration& iteration, const UpdateOperands& operands);

private:
    void ApplyRule(Update& update, const UpdateRule& rule, double l2Weight);
    void AddNoise(Update& update, const TrainingParameterSchedule<double>& deviation);
    void SetGradient(runtime::Execution& run, const NDArrayView& gradient);
    void SetCoefficients(runtime::Execution& run, const Iteration& iteration, DataType type);

    UpdateForm m_form;
    ir::Dim m_rows, m_columns, m_blocks;
    size_t m_gradientInput = ir::kNone, m_blockColumnsInput = ir::kNone, m_noiseKeyInput = ir::kNone;
    std::vector<std::pair<size_t, Coefficient>> m_coefficients;
    std::shared_ptr<runtime::Executable> m_executable;

    std::vector<ir::Index> m_blockColumns;
    std::vector<std::uint64_t> m_coefficientBits;  // Each has room for a float or a double.
    backend::DeviceMemory m_coefficientMemory;
};

}  // namespace CNTK::train
