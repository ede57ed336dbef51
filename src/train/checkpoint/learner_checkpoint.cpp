// A built-in learner's checkpoint, in CNTK's layout.
#include <algorithm>
#include <numeric>

#include "graph/variable_fields.h"
#include "serialize/model/records.h"
#include "tensor/array_state.h"
#include "train/checkpoint/uids.h"
#include "train/learners/rule_learner.h"

namespace CNTK::train {

using namespace detail;

namespace {

constexpr const wchar_t* kType = L"Learner";
constexpr const wchar_t* kSamples = L"sample_count";
constexpr const wchar_t* kMinibatches = L"minibatchCount";
constexpr const wchar_t* kSweeps = L"sweepCount";
constexpr const wchar_t* kRate = L"learnig_rate_schedule";  // CNTK's spelling.
constexpr const wchar_t* kStates = L"smoothed_gradients";
constexpr const wchar_t* kCount = L"smoothed_count";
constexpr const wchar_t* kNoiseSeed = L"noise_injection_seed";
constexpr const wchar_t* kHasMasters = L"master_parameter_updated";
constexpr const wchar_t* kRecipe = L"recipe_state";  // CNTK ignores it.

// A parameter's state is stored as one array of blocks, each laid out like the parameter: the rule's arrays, then any
// scratch blocks that CNTK works in, then the float copy of a Float16 parameter.
class BlockLayout {
public:
    BlockLayout(const UpdateRule& rule, const NDArrayViewPtr& weights, DeviceKind writer)
        : m_weights(weights), m_states(rule.stateCount), m_blocks(rule.stateCount) {
        if (writer == DeviceKind::GPU && rule.scratch == Scratch::OnGpu) ++m_blocks;
        if (HasMaster()) m_blocks += rule.scratch == Scratch::ForFloat16 ? 2 : 1;
    }

    DataType Type() const { return HasMaster() ? DataType::Float : m_weights->GetDataType(); }

    NDShape Shape() const {
        if (m_blocks <= 1) return m_blocks == 0 ? NDShape() : m_weights->Shape();
        return {m_weights->State().Rows(), m_blocks * m_weights->State().Columns()};
    }

    DictionaryValue Pack(const std::vector<NDArrayViewPtr>& arrays) const {
        const NDArrayView packed(Type(), Shape(), DeviceDescriptor::CPUDevice());
        if (HasMaster()) Block(packed, m_blocks - 1)->CopyFrom(*arrays[0]);
        for (size_t i = 0; i < m_states; ++i) Block(packed, i)->CopyFrom(*arrays[1 + i]);
        return packed;
    }

    std::vector<NDArrayViewPtr> Unpack(const NDArrayView& packed) const {
        const auto copyOf = [&](size_t block) { return Block(packed, block)->DeepClone(m_weights->Device()); };
        std::vector<NDArrayViewPtr> arrays = {HasMaster() ? copyOf(m_blocks - 1) : m_weights};
        for (size_t i = 0; i < m_states; ++i) arrays.push_back(copyOf(i));
        return arrays;
    }

private:
    bool HasMaster() const { return m_weights->GetDataType() == DataType::Float16; }

    NDArrayViewPtr Block(const NDArrayView& packed, size_t index) const {
        const size_t size = m_weights->Shape().TotalSize();
        return packed.AsShape({size, m_blocks})->SliceView({0, index}, {size, 1})->AsShape(m_weights->Shape());
    }

    NDArrayViewPtr m_weights;
    size_t m_states, m_blocks;
};

std::vector<NDArrayViewPtr> UnpackState(const UpdateRule& rule, const Parameter& parameter, const NDArrayView& packed) {
    const BlockLayout cpu(rule, parameter.Value(), DeviceKind::CPU), gpu(rule, parameter.Value(), DeviceKind::GPU);
    const BlockLayout& layout = packed.Shape() == gpu.Shape() ? gpu : cpu;
    // An unused state has had several shapes over CNTK's releases.
    const bool isUnused = rule.stateCount == 0 && parameter.GetDataType() != DataType::Float16;
    const bool fits = packed.Shape() == layout.Shape() || (isUnused && packed.Shape().TotalSize() <= 1);
    if (!fits || packed.GetDataType() != layout.Type() || packed.IsSparse())
        Reject("{} needs a dense state {} of {}, but the stored one is {} of {}. Is it from another kind of learner?",
               Describe(parameter), layout.Shape(), layout.Type(), packed.Shape(), packed.GetDataType());
    return layout.Unpack(packed);
}

// Version 1 has an entry under each parameter's uid.
std::vector<const DictionaryValue*> StatesByUid(const Dictionary& checkpoint,
                                                const std::vector<Parameter>& parameters) {
    std::vector<std::wstring> uids;
    for (const auto& [key, value] : checkpoint)
        if (value.ValueType() == DictionaryValue::Type::NDArrayView) uids.push_back(key);
    std::ranges::sort(uids, {}, CreationOrder);

    std::vector<const DictionaryValue*> states(uids.size());
    if (uids.size() != parameters.size()) return states;
    std::vector<size_t> positions(parameters.size());
    std::iota(positions.begin(), positions.end(), 0);
    std::ranges::sort(positions, {}, [&](size_t i) { return CreationOrder(parameters[i].Uid()); });
    for (size_t i = 0; i < uids.size(); ++i) states[positions[i]] = &checkpoint[uids[i]];
    return states;
}

std::vector<const DictionaryValue*> StatesIn(const Dictionary& checkpoint, const std::vector<Parameter>& parameters) {
    const Record record(checkpoint);
    if (record.Version() < 2) return StatesByUid(checkpoint, parameters);
    std::vector<const DictionaryValue*> states;
    for (const DictionaryValue& state : record.Get<std::vector<DictionaryValue>>(kStates)) states.push_back(&state);
    return states;
}

// ---- The recipe ----

constexpr const wchar_t *kSteps = L"steps", *kPendingMinibatches = L"pending_minibatches",
                        *kPendingSamples = L"pending_samples", *kSums = L"gradient_sums", *kAverages = L"averages",
                        *kSetAside = L"set_aside";

Dictionary Packed(const Recipe::State& state) {
    const auto list = [](const std::vector<NDArrayViewPtr>& arrays) {
        std::vector<DictionaryValue> values;
        values.reserve(arrays.size());
        for (const NDArrayViewPtr& array : arrays) values.emplace_back(*array);
        return values;
    };
    Dictionary packed;
    packed.Add(kSteps, state.steps, kPendingMinibatches, state.pendingMinibatches, kPendingSamples,
               state.pendingSamples);
    packed.Add(kSums, list(state.pendingMinibatches > 0 ? state.sums : std::vector<NDArrayViewPtr>()));
    packed.Add(kAverages, list(state.averages), kSetAside, list(state.setAside));
    return packed;
}

Recipe::State UnpackRecipe(const Record& record, const std::vector<Parameter>& parameters) {
    const auto list = [&](const wchar_t* key, bool isWide) {
        std::vector<NDArrayViewPtr> arrays;
        const auto& values = record.Get<std::vector<DictionaryValue>>(key);
        if (!values.empty() && values.size() != parameters.size())
            Reject("its '{}' has {} arrays for {} parameters.", Utf8(key), values.size(), parameters.size());
        for (size_t i = 0; i < values.size(); ++i) {
            const NDArrayView &stored = values[i].Value<NDArrayView>(), &own = *parameters[i].Value();
            const DataType type = isWide ? WideType(own.GetDataType()) : own.GetDataType();
            if (stored.Shape() != own.Shape() || stored.GetDataType() != type || stored.IsSparse())
                Reject("its '{}' does not fit {}.", Utf8(key), Describe(parameters[i]));
            arrays.push_back(stored.DeepClone(own.Device()));
        }
        return arrays;
    };
    return {record.Get<size_t>(kSteps),
            record.Get<size_t>(kPendingMinibatches),
            record.Get<size_t>(kPendingSamples),
            list(kSums, true),
            list(kAverages, true),
            list(kSetAside, false)};
}

}  // namespace

Dictionary RuleLearner::CreateCheckpoint() {
    std::vector<DictionaryValue> states;
    for (size_t i = 0; i < m_parameters.size(); ++i) {
        const NDArrayViewPtr weights = m_parameters[i].Value();
        states.push_back(BlockLayout(m_rule, weights, weights->Device().Type()).Pack(ArraysOf(i)));
    }
    Dictionary checkpoint;
    checkpoint.Add(key::kVersion, CurrentVersion(), key::kType, kType, kRate, m_learningRateSchedule.Serialize());
    checkpoint.Add(kSamples, m_sampleCount, kMinibatches, m_minibatchCount, kSweeps, m_sweepCount);
    checkpoint.Add(kNoiseSeed, m_noiseSeed, kHasMasters, !m_mastersAreStale);
    if (m_rule.count) checkpoint[kCount] = m_count;
    checkpoint[kStates] = std::move(states);
    if (const Recipe::State& state = m_recipe.state; !state.IsImpliedBy(m_minibatchCount))
        checkpoint[kRecipe] = Packed(state);
    return checkpoint;
}

struct RuleLearner::Stored {
    LearningRateSchedule rate;
    size_t samples, minibatches, sweeps, noiseSeed;
    double count;
    bool hasMasters;
    std::vector<std::vector<NDArrayViewPtr>> arrays;
    Recipe::State recipe;
};

RuleLearner::Stored RuleLearner::Read(const Dictionary& checkpoint) const {
    const auto read = [&] {
        const Record record(checkpoint);
        if (record.Get<std::wstring>(key::kType) != kType) Reject("it is not a learner's.");
        Stored stored = {.rate = LearningRateSchedule::Deserialize(record.Get<Dictionary>(kRate)),
                         .samples = record.Get<size_t>(kSamples),
                         .minibatches = record.Get<size_t>(kMinibatches),
                         .sweeps = checkpoint.GetOrElse(kSweeps, size_t{0}),
                         .noiseSeed = checkpoint.GetOrElse(kNoiseSeed, m_noiseSeed),
                         .count = m_rule.count ? record.Get<double>(kCount) : 0,
                         .hasMasters = checkpoint.GetOrElse(kHasMasters, false)};
        RequireNonNegative("smoothed_count", stored.count);

        const std::vector<const DictionaryValue*> states = StatesIn(checkpoint, m_parameters);
        if (states.size() != m_parameters.size())
            Reject("it has the state of {} parameters, but the learner has {}.", states.size(), m_parameters.size());
        for (size_t i = 0; i < states.size(); ++i)
            stored.arrays.push_back(UnpackState(m_rule, m_parameters[i], states[i]->Value<NDArrayView>()));
        stored.recipe = checkpoint.Contains(kRecipe) ? UnpackRecipe(record.Inner(kRecipe), m_parameters)
                                                     : Recipe::State{stored.minibatches};
        return stored;
    };
    return WithContext(read, [] { return "Cannot restore a learner from its checkpoint"; });
}

void RuleLearner::RestoreFromCheckpoint(const Dictionary& checkpoint) {
    Stored stored = Read(checkpoint);
    m_learningRateSchedule = stored.rate;
    m_sampleCount = stored.samples;
    m_minibatchCount = stored.minibatches;
    m_sweepCount = stored.sweeps;
    m_noiseSeed = stored.noiseSeed;
    m_count = stored.count;
    m_mastersAreStale = !stored.hasMasters;
    m_arrays = std::move(stored.arrays);
    m_recipe.state = std::move(stored.recipe);
    m_lastWritten.assign(m_parameters.size(), {});
}

}  // namespace CNTK::train
