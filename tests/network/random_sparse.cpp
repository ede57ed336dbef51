#include "network/random_sparse.h"

#include <algorithm>

namespace CNTK::test {
namespace {

// Some steps are empty. Unless it is one-hot, a step has several entries, with weights of either sign.
ValuePtr RandomSparseSteps(Bench& bench, size_t classes, const std::vector<size_t>& lengths) {
    const bool isOneHot = bench.Between(0, 1) == 0;
    std::vector<NDArrayViewPtr> sequences;
    for (const size_t length : lengths) {
        Numbers numbers(classes * length);
        for (size_t step = 0; step < length; ++step) {
            const size_t entries = std::min<size_t>(bench.Between(0, 4), isOneHot ? 1 : 4);
            for (const double weight : bench.Draw(entries))
                numbers[step * classes + bench.Between(0, classes - 1)] = isOneHot ? 1 : weight;
        }
        const NDShape shape = {classes, length};
        sequences.push_back(std::make_shared<NDArrayView>(bench.type, StorageFormat::SparseCSC, shape, Cpu()));
        sequences.back()->CopyFrom(*Array(shape, numbers, bench.type));
    }
    return Value::Create({classes}, sequences, TestedDevice());
}

// Sparse variables are [classes] and dense ones [width], all on the words' sequence axis.
class SparseGrower {
public:
    SparseGrower(RandomSparseGraph& graph, size_t width)
        : m_graph(graph),
          m_bench(graph.bench),
          m_classes(graph.words.Shape()[0]),
          m_width(width),
          m_shared(NewTable()) {}

    Parameter NewTable() { return m_bench.RandomWeights({m_width, m_classes}); }

    Variable Mix(const Variable& h) {
        const Variable s = Moved(m_bench.Between(0, 2) == 0 ? m_graph.labels : m_graph.words);
        const Variable table = m_bench.Between(0, 1) == 0 ? m_shared : NewTable();
        switch (m_bench.Between(0, 8)) {
            case 0: return Tanh(h + Times(table, s));
            case 1: return ElementTimes(h, Times(Tanh(table), s));
            case 2: return h + Reshape(TransposeTimes(s, Transpose(table)), {m_width});
            case 3: return h + TransposeTimes(m_bench.RandomWeights({m_classes, m_width}), s);
            case 4: return h + Times(table, ElementTimes(s, Sigmoid(TransposeTimes(m_shared, h))));
            case 5: return h + Times(table, Sequence::ReduceSum(s));
            case 6: return ElementTimes(Sequence::Softmax(h), Sequence::ReduceSum(Times(table, s)));
            case 7: return ThroughPickedSteps(h, table, s);
            default: return Recurrence(h, table, s);
        }
    }

    Variable Loss(const Variable& h) {
        const Variable scores = TransposeTimes(m_bench.Between(0, 1) == 0 ? m_shared : NewTable(), h);
        const Variable labels = Moved(m_graph.labels);
        switch (m_bench.Between(0, 6)) {
            case 0: return SquaredError(scores, labels);
            case 1: return CosineDistance(scores, labels);
            case 2: return BinaryCrossEntropy(Sigmoid(scores), labels);
            case 3: return CrossEntropyWithSoftmax(Sequence::Last(scores), Sequence::Last(labels));
            case 4:
                return Sin(Times(Reshape(h, {m_width, 1}), Reshape(labels, {1, m_classes}), 1,
                                 TimesReduceSequenceAxisWithoutInferredInputRank));
            default: return CrossEntropyWithSoftmax(scores, labels);
        }
    }

private:
    Variable Moved(const Variable& s) {
        switch (m_bench.Between(0, 9)) {
            case 0: return PastValue(s, m_bench.Between(1, 2));
            case 1: return FutureValue(s);
            case 2: return Sequence::BroadcastAs(Sequence::Last(s), s);
            case 3: return Moved(Reshape(Reshape(s, {m_classes, 1}), {m_classes}));
            case 4: return s + Moved(m_graph.labels);
            case 5: return ToSequenceLike(Sequence::Unpack(s, 0, true), s);
            default: return s;
        }
    }

    // It may pick no step of a sequence, or none at all.
    Variable ThroughPickedSteps(const Variable& h, const Variable& table, const Variable& s) {
        if (m_bench.Between(0, 1) == 0) return h + Sequence::ReduceSum(Times(table, Sequence::Slice(s, 1, 0)));
        const Variable picked = Greater(ReduceSum(m_graph.labels, Axis(0)), m_bench.Scalar(0.5));
        return h + Sequence::Scatter(Times(table, Sequence::Gather(s, picked)), picked);
    }

    // For some seeds the sparse data meets the state, and so is read a step at a time.
    Variable Recurrence(const Variable& h, const Variable& table, const Variable& s) {
        const Variable state = PlaceholderVariable({m_width}, h.DynamicAxes());
        const Variable read =
            m_bench.Between(0, 1) == 0 ? s : Variable(ElementTimes(s, Tanh(TransposeTimes(table, state))));
        const FunctionPtr next = Tanh(Times(table, read) + ElementTimes(Sigmoid(h), state) + h);
        return next->ReplacePlaceholders({{state, m_bench.Between(0, 1) == 0 ? PastValue(next) : FutureValue(next)}});
    }

    RandomSparseGraph& m_graph;
    Bench& m_bench;
    size_t m_classes, m_width;
    Parameter m_shared;  // Its uses may be sparse, dense or both.
};

}  // namespace

RandomSparseGraph::RandomSparseGraph(unsigned seed, DataType type, size_t maxClasses, bool isDeclaredSparse)
    : bench(type, seed) {
    const size_t classes = bench.Between(2, maxClasses);
    std::vector<size_t> lengths(bench.Between(1, 6));
    for (size_t& length : lengths) length = bench.Between(1, 5);
    words = bench.Feed(InputVariable({classes}, isDeclaredSparse, type, L"words"),
                       RandomSparseSteps(bench, classes, lengths));
    labels = bench.Feed(InputVariable({classes}, isDeclaredSparse, type, L"labels"),
                        RandomSparseSteps(bench, classes, lengths));

    SparseGrower grower(*this, bench.Between(1, maxClasses / 2));
    embedding = grower.NewTable();
    Variable h = Times(embedding, words);
    for (size_t left = bench.Between(0, 3); left > 0; --left) h = grower.Mix(h);
    output = grower.Loss(Tanh(h));
}

Values RandomSparseGraph::WithDense(const std::vector<Variable>& inputs) const {
    Values arguments = bench.arguments;
    for (const Variable& input : inputs) {
        const ValuePtr sparse = arguments.at(input);
        arguments[input] =
            std::make_shared<Value>(Array(sparse->Shape(), NumbersOf(sparse->Data()), bench.type), sparse->Mask());
    }
    return arguments;
}

}  // namespace CNTK::test
