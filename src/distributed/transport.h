// All that the library asks of MPI. The module in mpi/ implements it, and uses nothing else of the library.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace CNTK::distributed {

/// Connects some processes. All of them must make the same calls in the same order.
class Transport {
public:
    virtual ~Transport() = default;

    virtual size_t Size() const = 0;
    /// This process's place among them.
    virtual size_t Rank() const = 0;
    virtual std::string Host() const = 0;

    /// Replaces each number by its sum over the processes.
    virtual void Sum(std::span<float> numbers) = 0;
    virtual void Sum(std::span<double> numbers) = 0;
    /// Sends a message to each process, and returns the one from each.
    virtual std::vector<std::string> Exchange(std::span<const std::string_view> messages) = 0;

    /// A transport among these ranks. Only they call it.
    virtual std::unique_ptr<Transport> Subset(std::span<const int> ranks) = 0;
    /// Leaves the job. No transport may be used afterwards.
    virtual void Finalize() = 0;
};

}  // namespace CNTK::distributed

/// Joins the job, and returns a new transport among all its processes.
extern "C" __attribute__((visibility("default"))) CNTK::distributed::Transport*
CNTK_JoinJob();  // NOLINT(readability-identifier-naming)
