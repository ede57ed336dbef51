// Progress writers for the terminal and for TensorBoard.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>

#include "cntk/progress_writer.h"

namespace CNTK {

/// Prints a line for each summary: the loss, the metric and the rate. In between, a terminal shows a bar with the time
/// left, and a pipe or a file gets a plain line every ten seconds.
///
/// `epochSamples` is the number of samples from one training summary to the next. If it is 0, each epoch is taken to
/// be as long as the last. The stream must outlive the writer.
CNTK_API ProgressWriterPtr CreateTerminalProgressWriter(size_t epochSamples = 0, std::FILE* stream = stdout);

/// Records the loss and the metric of every `every` updates and of each summary, and the learners' rates, for
/// `tensorboard --logdir FOLDER`. A model, if given, appears as a graph.
CNTK_API ProgressWriterPtr CreateTensorBoardProgressWriter(const std::wstring& folder, size_t every = 10,
                                                           const FunctionPtr& model = nullptr);

namespace Internal {

/// Writes a TensorBoard event file. It serves one thread at a time.
class CNTK_API TensorBoardFileWriter final {
public:
    /// Starts a new file in the folder, which is made if missing. A model, if given, appears as a graph.
    explicit TensorBoardFileWriter(const std::wstring& folder, const FunctionPtr& model = nullptr);
    TensorBoardFileWriter(const TensorBoardFileWriter&) = delete;
    TensorBoardFileWriter& operator=(const TensorBoardFileWriter&) = delete;
    ~TensorBoardFileWriter();

    /// Adds a point to a curve.
    void WriteValue(const std::wstring& tag, float value, std::uint64_t step);
    /// Adds pictures. The shape is width x height x channels (1, 3 or 4) x pictures, of which the last two may be left
    /// out, and the elements run from 0 to 255.
    void WriteImage(const std::wstring& tag, NDArrayViewPtr images, std::uint64_t step);

    /// Hand what is written so far to the system, and say whether that worked. Writing after Close starts a new file.
    bool Flush();
    bool Close();

private:
    class File;

    std::unique_ptr<File> m_file;
};

}  // namespace Internal
}  // namespace CNTK
