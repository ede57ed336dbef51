// One Forward, and any number of Backwards from it.
#pragma once

#include <mutex>

#include "network/computation_network.h"
#include "runtime/execution.h"

namespace CNTK::network {

class Pass final : public BackPropState {
public:
    Pass(FunctionPtr function, const DeviceDescriptor& device, const Job& job);

    void Forward(ValueMap& outputs);
    void Backward(const ValueMap& rootGradients, ValueMap& gradients);

private:
    void FeedStoredValues();
    void FeedRootGradients(const ValueMap& rootGradients);
    const ResultPort& GradientPort(const Variable& leaf) const;
    /// Has a dense gradient written straight into the caller's Value.
    void AimAt(const ResultPort& port, ValuePtr& destination);
    /// The result, which may still lie in the run's memory.
    ValuePtr Result(const ResultPort& port) const;
    void Deliver(const ResultPort& port, ValuePtr& destination) const;
    void CommitEffects(bool afterBackward) const;

    std::shared_ptr<const ComputationNetwork> m_network;
    const Ports& m_ports;
    std::shared_ptr<runtime::Execution> m_run;
    std::vector<NDArrayViewPtr> m_densified;  // Of sparse constants.
    std::mutex m_backwardMutex;
};

}  // namespace CNTK::network
