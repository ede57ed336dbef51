// The progress writer for TensorBoard. The tags are those of CNTK's Python writer.
#include "cntk/progress_output.h"
#include "core/platform/floating_point.h"

namespace CNTK {
namespace {

using Counts = std::pair<size_t, size_t>;
using Sums = std::pair<double, double>;

class TensorBoardWriter final : public ProgressWriter {
public:
    TensorBoardWriter(const std::wstring& folder, size_t every, const FunctionPtr& model)
        : ProgressWriter(every, 0, 0, 0, 0, 0), m_file(folder, model) {}

    void OnWriteTrainingUpdate(const Counts& samples, const Counts& /*updates*/, const Sums& loss,
                               const Sums& metric) override {
        const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
        const size_t count = samples.second - samples.first;
        WriteMean(L"minibatch/avg_loss", loss.second - loss.first, count, TotalTrainingUpdates());
        WriteMean(L"minibatch/avg_metric", metric.second - metric.first, count, TotalTrainingUpdates());
    }

    void OnWriteTrainingSummary(size_t samples, size_t /*updates*/, size_t summaries, double loss, double metric,
                                size_t /*milliseconds*/) override {
        WriteMean(L"summary/avg_loss", loss, samples, summaries);
        WriteMean(L"summary/avg_metric", metric, samples, summaries);
    }

    void OnWriteTestSummary(size_t samples, size_t /*updates*/, size_t summaries, double metric,
                            size_t /*milliseconds*/) override {
        // Tests during training go on the same axis as the updates.
        if (TotalTrainingUpdates() > 0)
            WriteMean(L"minibatch/test_avg_metric", metric, samples, TotalTrainingUpdates());
        else
            WriteMean(L"summary/test_avg_metric", metric, samples, summaries);
    }

    void Write(const std::wstring& key, double value) override { WriteMean(key, value, 1, TotalTrainingUpdates()); }

private:
    // Flushing lets TensorBoard follow a run that is under way.
    void WriteMean(const std::wstring& tag, double sum, size_t samples, size_t step) {
        if (samples == 0) return;
        const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
        m_file.WriteValue(tag, static_cast<float>(sum / static_cast<double>(samples)), step);
        m_file.Flush();
    }

    Internal::TensorBoardFileWriter m_file;
};

}  // namespace

ProgressWriterPtr CreateTensorBoardProgressWriter(const std::wstring& folder, size_t every, const FunctionPtr& model) {
    return std::make_shared<TensorBoardWriter>(folder, every, model);
}

}  // namespace CNTK
