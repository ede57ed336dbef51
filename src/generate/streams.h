// The sequences that a Generator has in progress.
#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "cntk/generator.h"
#include "ops/attention/decoding.h"

namespace CNTK {

class Generator::Streams {
public:
    Streams(const FunctionPtr& model, const DeviceDescriptor& device);

    NDArrayViewPtr Start(const std::vector<Tokens>& prompts, const Context& context);
    NDArrayViewPtr Append(const std::vector<Tokens>& tokens);
    void Select(const std::vector<size_t>& streams);
    /// Frees what the streams keep.
    void Clear();

    std::atomic<bool> isBusy = false;

private:
    NDArrayViewPtr Run(const std::vector<Tokens>& tokens, bool begins);
    ValuePtr AsValue(const std::vector<Tokens>& tokens, bool begins) const;

    FunctionPtr m_graph;  // A Function of its own, which has the programs and the steps of recurrences.
    Variable m_tokens;
    DeviceDescriptor m_device;
    ops::Decoding m_decoding;
    Context m_context;
};

}  // namespace CNTK
