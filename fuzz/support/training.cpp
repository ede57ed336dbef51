#include "training.h"

#include "harness.h"

namespace CNTK::fuzz {
namespace {

constexpr const wchar_t* kGraph = L"graph";
constexpr const wchar_t* kState = L"state";

MinibatchSourcePtr TruncatedSource() {
    const std::vector<std::vector<float>> sequences = {{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, {1, 2}, {1, 2, 3, 4, 5, 6}};
    MinibatchSourceConfig configuration({}, /*randomize=*/true);
    configuration.truncationLength = 2;
    return InMemoryMinibatchSource(
        {{L"x", Value::CreateBatchOfSequences({2}, sequences, DeviceDescriptor::CPUDevice())}}, configuration);
}

}  // namespace

Training::Training() : m_input(InputVariable({2}, DataType::Float, L"x")), m_source(TruncatedSource()) {
    const Parameter weights({2, 2}, DataType::Float, 0.25), bias({2}, DataType::Float, 0.5);
    const Variable previous = PlaceholderVariable({2}, m_input.DynamicAxes());
    const FunctionPtr state = Tanh(Dropout(m_input, 0.5) + Times(weights, previous) + bias);
    state->ReplacePlaceholders({{previous, PastValue(state)}});
    const LearningRateSchedule rate(std::vector{0.1, 0.01}, 100);
    m_trainer = CreateTrainer(state, SquaredError(state, m_input),
                              {AdamLearner({weights}, rate, MomentumSchedule(0.9)), SGDLearner({bias}, rate)});
}

void Training::Step() {
    m_trainer->TrainMinibatch({{m_input, m_source->GetNextMinibatch(4).at(m_source->StreamInfo(L"x"))}});
}

Dictionary Training::Checkpoint() {
    const std::wstring path = ScratchFile("saved", "");
    m_trainer->SaveCheckpoint(path, m_source->GetCheckpointState());
    Dictionary checkpoint;
    checkpoint.Add(kGraph, Dictionary::Load(path), kState, Dictionary::Load(path + L".ckp"));
    return checkpoint;
}

void Training::Restore(const Dictionary& checkpoint) {
    const std::wstring path = ScratchFile("restored", BytesOf(checkpoint[kGraph].Value<Dictionary>()));
    ScratchFile("restored.ckp", BytesOf(checkpoint[kState].Value<Dictionary>()));
    m_source->RestoreFromCheckpoint(m_trainer->RestoreFromCheckpoint(path));
}

}  // namespace CNTK::fuzz
