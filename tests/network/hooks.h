// User code that tells a test whenever the library calls it.
#pragma once

#include <unistd.h>

#include <functional>
#include <string>

#include "support/testing.h"

namespace CNTK::test {

/// Gets the name of the member that is running.
using Hook = std::function<void(const std::string& member)>;

/// Ends the program if it lives too long: a deadlock cannot be reported in any other way.
class Watchdog {
public:
    Watchdog() { alarm(kSeconds); }
    Watchdog(const Watchdog&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    ~Watchdog() { alarm(0); }

private:
    static constexpr unsigned kSeconds = 120;
};

/// Doubles its operand, which must hold doubles.
class HookedFunction final : public Function {
public:
    HookedFunction(const Variable& x, Hook hook) : Function({x}, L"hooked"), m_hook(std::move(hook)) {}

    const std::wstring& OpName() const override { return m_opName; }

    void Backward(const BackPropStatePtr& /*state*/, const Values& roots, Values& gradients) override {
        m_hook("Backward");
        gradients.begin()->second = Doubled(roots.begin()->second);
    }
    FunctionPtr Clone(const std::vector<Variable>& operands) override {
        m_hook("Clone");
        return std::make_shared<HookedFunction>(operands[0], m_hook);
    }
    Dictionary Serialize() const override {
        m_hook("Serialize");
        return {};
    }

private:
    static ValuePtr Doubled(const ValuePtr& value) {
        Numbers numbers = NumbersOf(value->Data());
        for (double& number : numbers) number *= 2;
        return std::make_shared<Value>(Array(value->Shape(), numbers), value->Mask());
    }

    void InferOutputs(std::vector<Variable>& outputs) override {
        m_hook("InferOutputs");
        const Variable x = Inputs()[0];
        outputs.push_back(OutputVariable(x.Shape(), x.GetDataType(), x.DynamicAxes()));
    }
    BackPropStatePtr Forward(const std::vector<ValuePtr>& operands, Values& outputs, const DeviceDescriptor& /*device*/,
                             const std::unordered_set<Variable>& /*retained*/) override {
        m_hook("Forward");
        outputs.begin()->second = Doubled(operands[0]);
        return nullptr;
    }
    std::wstring ModuleName() const override { return {}; }
    std::wstring DeserializeMethodName() const override { return {}; }

    Hook m_hook;
    std::wstring m_opName = L"Hooked";
};

inline FunctionPtr Hooked(const Variable& x, const Hook& hook) {
    return AsComposite(std::make_shared<HookedFunction>(x, hook));
}

/// The same, as the body of a block.
inline FunctionPtr HookedBlock(const Variable& x, const Hook& hook) {
    const Variable inner = PlaceholderVariable();
    return AsBlock(Hooked(inner, hook), {{inner, x}}, L"Wrapper");
}

class HookedValue final : public Value {
public:
    HookedValue(const NDArrayViewPtr& data, Hook hook) : Value(data), m_hook(std::move(hook)) {}

    NDArrayViewPtr Data() const override {
        m_hook("Data");
        return Value::Data();
    }
    void CopyFrom(const Value& source) override {
        m_hook("CopyFrom");
        Value::CopyFrom(source);
    }

private:
    Hook m_hook;
};

/// It changes nothing.
class HookedLearner final : public Learner {
public:
    HookedLearner(const Parameter& parameter, Hook hook) : Learner({parameter}, 1.0), m_hook(std::move(hook)) {}

    bool Update(std::unordered_map<Parameter, NDArrayViewPtr>& /*gradients*/, size_t samples,
                bool /*sweepEnd*/) override {
        m_hook("Update");
        m_sampleCount += samples;
        return true;
    }
    void ResetSmoothedGradients() override {}
    void RestoreFromCheckpoint(const Dictionary& /*checkpoint*/) override { m_hook("RestoreLearner"); }

private:
    Hook m_hook;
};

class HookedWriter final : public ProgressWriter {
public:
    explicit HookedWriter(Hook hook) : ProgressWriter(1, 0, 1, 0, 1, 0), m_hook(std::move(hook)) {}

    void OnTrainingUpdateEnd() override { m_hook("Writer"); }

private:
    Hook m_hook;
};

/// Always delivers one and the same minibatch.
class HookedSource final : public MinibatchSource {
public:
    HookedSource(const ValuePtr& data, Hook hook) : m_hook(std::move(hook)) {
        stream.m_name = L"only";
        m_streams = {stream};
        m_minibatch[stream].data = data;
    }

    const std::unordered_set<StreamInformation>& StreamInfos() override { return m_streams; }
    const std::unordered_map<StreamInformation, MinibatchData>& GetNextMinibatch(
        size_t /*sequences*/, size_t /*samples*/, size_t /*workers*/, size_t /*rank*/,
        const DeviceDescriptor& /*device*/) override {
        m_hook("GetNextMinibatch");
        return m_minibatch;
    }
    Dictionary GetCheckpointState() const override { return {}; }
    void RestoreFromCheckpoint(const Dictionary& /*checkpoint*/) override { m_hook("RestoreSource"); }

    StreamInformation stream{};

private:
    Hook m_hook;
    std::unordered_set<StreamInformation> m_streams;
    std::unordered_map<StreamInformation, MinibatchData> m_minibatch;
};

}  // namespace CNTK::test
