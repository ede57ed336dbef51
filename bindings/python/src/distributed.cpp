// Communicators, and the learners that use them. Every call may wait for other workers.
#include "bindings.h"

namespace CNTK::python {
namespace {

using Communicator = DistributedCommunicator;
using Worker = std::pair<size_t, std::wstring>;

DistributedLearner& AsDistributed(Learner& learner) { return dynamic_cast<DistributedLearner&>(learner); }

Communicator::WorkerSet WithRanks(const Communicator& self, const std::unordered_set<size_t>& ranks) {
    Communicator::WorkerSet workers = self.Workers();
    std::erase_if(workers, [&](const auto& worker) { return !ranks.contains(worker.m_globalRank); });
    return workers;
}

void BindCommunicator(nb::module_& module) {
    using Ranks = const std::unordered_set<size_t>&;
    using Views = std::vector<NDArrayViewPtr>;
    module.def(
              "mpi", [] { return MPICommunicator(); }, kReleasesGil)
        .def("finalize", &Communicator::Finalize, kReleasesGil)
        .def("barrier", &Communicator::Barrier, kReleasesGil)
        .def("current",
             [](const Communicator& self) {
                 return Worker(self.CurrentWorker().m_globalRank, self.CurrentWorker().m_hostId);
             })
        .def("workers",
             [](const Communicator& self) {
                 std::vector<Worker> workers;
                 for (const auto& [rank, host] : self.Workers()) workers.emplace_back(rank, host);
                 return workers;
             })
        .def(
            "aggregate",
            [](Communicator& self, const Views& values, Ranks to) {
                Views sums;
                self.Aggregate(values, sums, WithRanks(self, to));
                return sums;
            },
            kReleasesGil)
        .def(
            "concatenate",
            [](Communicator& self, const Views& values, Ranks to) {
                Views joined;
                self.Concatenate(values, joined, WithRanks(self, to));
                return joined;
            },
            kReleasesGil)
        .def("gather", [](Communicator& self, const Dictionary& mine, Ranks to) {
            std::vector<DictionaryPtr> all;
            Unlocked([&] { self.Gather(mine, all, WithRanks(self, to)); });
            nb::list copies;
            for (const DictionaryPtr& each : all)
                if (each) copies.append(*each);
            return copies;
        });
}

LearnerPtr DataParallel(const LearnerPtr& learner, size_t after, size_t bits, bool isAsynchronous) {
    if (bits >= 32) return CreateDataParallelDistributedLearner(MPICommunicator(), learner, after, isAsynchronous);
    return CreateQuantizedDataParallelDistributedLearner(QuantizedMPICommunicator(true, true, bits), learner, after,
                                                         isAsynchronous);
}

LearnerPtr BlockMomentum(const LearnerPtr& learner, size_t after, size_t blockSize, std::optional<double> timeConstant,
                         bool isNesterov, bool resetsMomentum, double rate) {
    return timeConstant ? CreateBlockMomentumDistributedLearner(MPICommunicator(), learner, after, blockSize,
                                                                *timeConstant, isNesterov, resetsMomentum, rate)
                        : CreateBlockMomentumDistributedLearner(MPICommunicator(), learner, after, blockSize,
                                                                isNesterov, resetsMomentum, rate);
}

}  // namespace

void BindDistributed(nb::module_ module) {
    BindCommunicator(module);
    module.def("data_parallel", DataParallel, kReleasesGil)
        .def("block_momentum", BlockMomentum, kReleasesGil)
        .def("communicator_of", [](Learner& self) { return AsDistributed(self).GetCommunicator(); })
        .def("set_as_metric_aggregator", [](Learner& self) { AsDistributed(self).SetAsMetricAggregator(); });
}

}  // namespace CNTK::python
