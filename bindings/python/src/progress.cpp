// Progress writers, and TensorBoard's files.
#include "bindings.h"

namespace CNTK::python {
namespace {

class PythonWriter final : public ProgressWriter {
public:
    using Counts = const std::pair<size_t, size_t>&;
    using Sums = const std::pair<double, double>&;

    PythonWriter(nb::handle self, size_t trainingEvery, size_t trainingFirst, size_t testEvery, size_t testFirst,
                 size_t syncEvery, size_t syncFirst)
        : ProgressWriter(trainingEvery, trainingFirst, testEvery, testFirst, syncEvery, syncFirst), m_owner(self) {}

    void OnWriteTrainingUpdate(Counts samples, Counts updates, Sums loss, Sums metric) override {
        Tell("on_write_training_update", samples, updates, loss, metric);
    }
    void OnWriteTestUpdate(Counts samples, Counts updates, Sums metric) override {
        Tell("on_write_test_update", samples, updates, metric);
    }
    void OnWriteDistributedSyncUpdate(Counts samples, Counts updates, Sums metric) override {
        Tell("on_write_distributed_sync_update", samples, updates, metric);
    }
    void OnTrainingUpdateEnd() override { Tell("on_training_update_end"); }
    void OnWriteTrainingSummary(size_t samples, size_t updates, size_t summaries, double loss, double metric,
                                size_t milliseconds) override {
        Tell("on_write_training_summary", samples, updates, summaries, loss, metric, milliseconds);
    }
    void OnWriteTestSummary(size_t samples, size_t updates, size_t summaries, double metric,
                            size_t milliseconds) override {
        Tell("on_write_test_summary", samples, updates, summaries, metric, milliseconds);
    }
    void Write(const std::wstring& key, double value) override { Tell("write", key, value); }

private:
    // A learner may outlive the trainer whose writers it was given.
    template <typename... Arguments>
    void Tell(const char* method, const Arguments&... arguments) const {
        CallPython([&] {
            if (const nb::object writer = m_owner.Get(); !writer.is_none()) writer.attr(method)(arguments...);
        });
    }

    Owner m_owner;
};

}  // namespace

void BindProgress(nb::module_ module) {
    using EventFile = Internal::TensorBoardFileWriter;
    module
        .def("in_python",
             [](nb::handle self, size_t trainingEvery, size_t trainingFirst, size_t testEvery, size_t testFirst,
                size_t syncEvery, size_t syncFirst) {
                 return Handle<ProgressWriterPtr>(std::make_shared<PythonWriter>(
                     self, trainingEvery, trainingFirst, testEvery, testFirst, syncEvery, syncFirst));
             })
        .def("bar",
             [](size_t epochSamples) {
                 return Handle<ProgressWriterPtr>(CreateTerminalProgressWriter(epochSamples, stderr));
             })
        .def("training_updates", &ProgressWriter::TotalTrainingUpdates)
        .def("test_updates", &ProgressWriter::TotalTestUpdates)
        .def("open_events",
             [](const std::wstring& folder, const std::optional<FunctionPtr>& model) {
                 return Handle(std::make_shared<EventFile>(folder, model.value_or(nullptr)));
             })
        .def("write_value", &EventFile::WriteValue)
        .def("write_image", &EventFile::WriteImage)
        .def("flush", &EventFile::Flush)
        .def("close", &EventFile::Close);
}

}  // namespace CNTK::python
