// The names that the manual's samples use without making them.
#pragma once

#include "CNTKLibrary.h"
#include "CNTKLibraryExperimental.h"
#include "cntk/modern.h"
#include "ops/family.h"
#include "train/learners/update_rule.h"

using namespace CNTK;
using namespace CNTK::Layers;

extern const DeviceDescriptor device;
extern const Variable x, y, features, labels, word, label;
extern const Parameter inputWeights, stateWeights, bias;
extern const FunctionPtr model, loss;
extern const TrainerPtr trainer;
extern std::unordered_map<Variable, ValuePtr> arguments, outputs;

extern const MinibatchSourcePtr source, validationSource, testSource;
extern const StreamInformation xStream, yStream;
extern const std::vector<std::pair<ValuePtr, ValuePtr>> minibatches;
extern const std::vector<float> pixels;
extern const std::vector<size_t> classes;
extern const double rate, momentum;

struct MyDeserializer : DataDeserializer {
    std::vector<StreamInformation> StreamInfos() override;
    std::vector<ChunkInfo> ChunkInfos() override;
    void SequenceInfosForChunk(ChunkIdType, std::vector<SequenceInfo>&) override;
    bool GetSequenceInfo(const SequenceInfo&, SequenceInfo&) override;
    ChunkPtr GetChunk(ChunkIdType) override;
};

struct Scale : Function {
    Scale(const std::vector<Variable>& operands, const Dictionary& state, const std::wstring& name);
    void InferOutputs(std::vector<Variable>&) override;
    BackPropStatePtr Forward(const std::vector<ValuePtr>&, std::unordered_map<Variable, ValuePtr>&,
                             const DeviceDescriptor&, const std::unordered_set<Variable>&) override;
};

// For the samples that extend the library.
using ops::LowerContext, ops::Lowered, ops::OpDef, ops::Primitive, ops::SameShape;
using train::MakeLearner, train::Update;
