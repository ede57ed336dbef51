#include <csignal>

#include "distributed/ranks/job.h"

namespace CNTK::test {
namespace {

TEST(Workers, SumEveryTypeAndSize) {
    const auto mine = static_cast<double>(Rank() + 1), ranks = static_cast<double>(Ranks());
    const double total = ranks * (ranks + 1) / 2;
    constexpr size_t kLarge = 300001;
    for (const size_t threshold : {0, 12, 1 << 25}) {
        const Arrays arrays = {Array({2}, {mine, -mine}, DataType::Float), Array({}, {mine}),
                               Array({kLarge}, Numbers(kLarge, mine), DataType::Float),
                               Array({1}, {mine}, DataType::Float16)};
        Arrays sums;
        MPICommunicator(threshold)->Aggregate(arrays, sums, Everyone());
        EXPECT_EQ(NumbersOf(arrays[0]), Numbers({mine, -mine}));
        MPICommunicator(threshold)->AggregateInPlace(arrays, Everyone());
        const Numbers expected[] = {{total, -total}, {total}, Numbers(kLarge, total), {total}};
        for (size_t i = 0; i < arrays.size(); ++i) {
            EXPECT_EQ(NumbersOf(arrays[i]), expected[i]);
            EXPECT_EQ(NumbersOf(sums[i]), expected[i]);
        }
    }
}

TEST(Workers, GatherInTheOrderOfRank) {
    std::vector<DictionaryPtr> all;
    Dictionary mine;
    mine[L"rank"] = Rank();
    MPICommunicator()->Gather(mine, all, {{0}});
    EXPECT_EQ(all.size(), Rank() == 0 ? Ranks() : 0);
    for (size_t i = 0; i < all.size(); ++i) EXPECT_EQ((*all[i])[L"rank"].Value<size_t>(), i);
}

TEST(Workers, FormSubgroups) {
    const DistributedCommunicatorPtr ends = MPICommunicator()->SubGroup({{0}, {Ranks() - 1}});
    ASSERT_EQ(ends != nullptr, Rank() == 0 || Rank() == Ranks() - 1);
    if (!ends) return;
    EXPECT_EQ(ends->CurrentWorker().m_globalRank, Rank());
    const NDArrayViewPtr rank = Array({}, {static_cast<double>(Rank())});
    ends->AggregateInPlace({rank}, ends->Workers());
    EXPECT_EQ(rank->AsScalar<double>(), Ranks() - 1);
}

TEST(TwoWorkers, OnlyReceiversGetTheSum) {
    const NDArrayViewPtr one = Array({}, {1});
    MPICommunicator()->AggregateInPlace({one}, {{1}});
    EXPECT_EQ(one->AsScalar<double>(), Rank() + 1);
}

TEST(TwoWorkers, Concatenate) {
    const NDArrayViewPtr mine = Rank() == 0 ? Array({2, 1}, {1, 2}) : Array({2, 2}, {3, 4, 5, 6});
    std::vector<ValuePtr> joined;
    MPICommunicator()->Concatenate({std::make_shared<Value>(mine)}, joined, Everyone());
    EXPECT_EQ(joined.at(0)->Shape(), NDShape({2, 3}));
    EXPECT_EQ(NumbersOf(joined[0]), Numbers({1, 2, 3, 4, 5, 6}));
}

TEST(TwoWorkers, SumSparseColumns) {
    Arrays sparse = {
        std::make_shared<NDArrayView>(DataType::Double, StorageFormat::SparseBlockCol, NDShape{2, 4}, Cpu())};
    sparse[0]->CopyFrom(
        *Array({2, 4}, Rank() == 0 ? Numbers{0, 0, 1, 2, 0, 0, 3, 4} : Numbers{5, 6, 0, 0, 0, 0, 1, 1}));
    MPICommunicator()->AllReduceSparseBlockColumn(sparse);
    EXPECT_EQ(NumbersOf(sparse[0]), Numbers({5, 6, 1, 2, 0, 0, 4, 5}));
    EXPECT_EQ(std::get<3>(sparse[0]->SparseBlockColumnDataBuffers<double>()), 3);
}

TEST(TwoWorkers, Quantize) {
    // Rank 0 sums the only column. Its own is zero, so that the sum is rank 1's column, quantized twice.
    const Numbers column = {3, 1, 5, -1};
    const struct {
        bool zeroThreshold;
        Numbers sum, residue;
    } cases[] = {{true, {3, 3, 3, -1}, {0, -2, 2, 0}}, {false, {4, 0, 4, 0}, {-1, 1, 1, -1}}};
    for (const auto& row : cases) {
        Arrays values = {Array({4}, Rank() == 1 ? column : Numbers(4))}, residues, stripeResidues;
        QuantizedMPICommunicator(row.zeroThreshold, true, 1)
            ->QuantizedAggregateInPlace(values, residues, stripeResidues, Everyone());
        ExpectNear(NumbersOf(values[0]), row.sum);
        ExpectNear(NumbersOf(residues[0]), Rank() == 1 ? row.residue : Numbers(4));
    }

    // Now rank 0 has the column, and keeps it raw, so it is quantized once. Its root mean square is 3, so the four
    // levels are -8, 0, 8 and 16.
    Arrays values = {Array({4}, Rank() == 0 ? column : Numbers(4))}, residues, stripeResidues;
    QuantizedMPICommunicator(true, false, 2)->QuantizedAggregateInPlace(values, residues, stripeResidues, Everyone());
    ExpectNear(NumbersOf(values[0]), {0, 0, 8, 0});
    ExpectNear(NumbersOf(stripeResidues[0]), Rank() == 0 ? Numbers{3, 1, -3, -1} : Numbers());
}

TEST(Workers, WhatQuantizationLosesIsInTheResidues) {
    for (const size_t bits : {1, 2, 4, 8, 16, 32}) {
        SCOPED_TRACE(bits);
        const QuantizedDistributedCommunicatorPtr communicator = QuantizedMPICommunicator(true, bits != 4, bits);
        Bench bench(DataType::Float, Rank());
        Numbers balance(15);
        const auto book = [&](const Arrays& arrays, double sign) {
            for (size_t i = 0; const double number : NumbersOf(arrays[0])) balance[i++] += sign * number;
        };
        Arrays exact, sums, residues, stripeResidues;
        for (int round = 0; round < 3; ++round) {
            const Arrays terms = {Array({3, 5}, bench.Draw(15), DataType::Float)};
            communicator->Aggregate(terms, exact, Everyone());
            communicator->QuantizedAggregate(terms, residues, stripeResidues, sums, residues, stripeResidues,
                                             Everyone());
            if (bits >= 16) ExpectNear(NumbersOf(sums[0]), NumbersOf(exact[0]), 1e-3);
            book(exact, -1);
            book(sums, 1);
        }
        communicator->AggregateInPlace(residues, Everyone());
        communicator->Concatenate(stripeResidues, stripeResidues, Everyone());
        book(residues, 1);
        book(stripeResidues, 1);
        ExpectNear(balance, Numbers(15), 1e-5);
    }
}

TEST(TwoWorkers, DisagreementThrowsOnBoth) {
    const DistributedCommunicatorPtr communicator = MPICommunicator();
    const NDArrayViewPtr own = Array({Rank() + 1}, Numbers(Rank() + 1));
    ExpectThrows([&] { communicator->AggregateInPlace({own}, Everyone()); }, {"same calls", "[1]", "[2]"});
    ExpectThrows([&] { Rank() == 0 ? communicator->Barrier() : communicator->AggregateInPlace({own}, Everyone()); },
                 {"Barrier", "Aggregate"});
    ExpectThrows([&] { communicator->AggregateInPlace({nullptr}, Everyone()); }, {"null"});
    ExpectThrows([&] { communicator->AggregateInPlace({own->Alias(true)}, Everyone()); }, {"writable"});
    ExpectThrows([&] { communicator->AggregateInPlace({own}, {{7}}); }, {"rank 7"});
    communicator->Barrier();
}

TEST(Ending, AWorkerThatLeavesIsReported) {
    const DistributedCommunicatorPtr communicator = MPICommunicator();
    if (Rank() == 0) ExpectThrows([&] { communicator->Barrier(); }, {"worker 1 has left"});
    DistributedCommunicator::Finalize();
    ExpectThrows([&] { communicator->Barrier(); }, {"after Finalize"});
}

// These two end the job; jobs_test.cpp checks how.
TEST(Ending, AWorkerIsKilled) {
    if (Rank() == 1) std::raise(SIGKILL);
    MPICommunicator()->Barrier();
}

TEST(Ending, AWorkerExits) {
    if (Rank() == 1) std::exit(0);
    MPICommunicator()->Barrier();
}

}  // namespace
}  // namespace CNTK::test
