// The user's code runs under no lock of the library's, and what it throws passes through.
#include <atomic>
#include <csignal>
#include <istream>
#include <mutex>
#include <thread>

#include "guest/hosting.h"

namespace CNTK::test {
namespace {

struct OwnRefusal : std::invalid_argument {
    using invalid_argument::invalid_argument;
};
struct OwnFailure : std::runtime_error {
    using runtime_error::runtime_error;
};

/// The last two are of the very types that the library throws.
std::vector<std::exception_ptr> UsersExceptions() {
    return {std::make_exception_ptr(OwnRefusal("own")),
            std::make_exception_ptr(OwnFailure("own")),
            std::make_exception_ptr(std::bad_alloc()),
            std::make_exception_ptr(7),
            std::make_exception_ptr(std::invalid_argument("own")),
            std::make_exception_ptr(std::runtime_error("own"))};
}

void ExpectVeryObject(const std::exception_ptr& thrown, const std::function<void()>& work) {
    try {
        work();
        ADD_FAILURE() << "Nothing was thrown.";
    } catch (...) {
        EXPECT_TRUE(std::current_exception() == thrown);
    }
}

/// Has `member` throw at each of its calls in turn, for as long as `use` reaches that call.
void ExpectEveryCallMayThrow(std::string_view member, const std::function<void(const Hook&)>& use) {
    int calls = 0;
    use([&](std::string_view called) { calls += called == member; });
    EXPECT_GT(calls, 0);
    for (const std::exception_ptr& thrown : UsersExceptions()) {
        for (int failing = 1; failing <= calls; ++failing) {
            const Hook hook = [&, count = std::make_shared<int>()](std::string_view called) {
                if (called == member && ++*count == failing) std::rethrow_exception(thrown);
            };
            ExpectVeryObject(thrown, [&] { use(hook); });
        }
    }
}

MinibatchSourceConfig OnCallersThread(const std::vector<Deserializer>& files = {}) {
    MinibatchSourceConfig config(files, false);
    config.isMultithreaded = false;
    return config;
}

Deserializer EightSequences(const ScratchFolder& folder) {
    std::string text;
    for (int id = 0; id < 8; ++id) text += std::to_string(id) + " |m 0\n";
    return TextFile(folder, text, "m");
}

/// Seeks, which asks for the lengths of chunks that are not loaded, and reads.
void SeekAndRead(const MinibatchSourcePtr& source) {
    Dictionary checkpoint;
    checkpoint[L"minibatchSourcePosition"] = size_t{6};
    source->RestoreFromCheckpoint(checkpoint);
    EXPECT_EQ(NextNumbers(source, 4), (Numbers{6, 7, 8, 9}));
}

void ComputeStatistics(const MinibatchSourcePtr& source) {
    std::unordered_map<StreamInformation, std::pair<NDArrayViewPtr, NDArrayViewPtr>> statistics;
    statistics[source->StreamInfo(L"n")] = {};
    ComputeInputPerDimMeansAndInvStdDevs(source, statistics);
}

TEST(UsersExceptions, PassFromEveryCallOfADeserializer) {
    const ScratchFolder folder;
    MinibatchSourceConfig joined = OnCallersThread({EightSequences(folder)}), readAhead({}, false);
    readAhead.maxSweeps = 1;
    for (const char* member : {"StreamInfos", "ChunkInfos", "SequenceInfosForChunk", "GetChunk", "GetSequence",
                               "GetSampleShape", "GetDataBuffer"}) {
        SCOPED_TRACE(member);
        ExpectEveryCallMayThrow(member, [&](const Hook& hook) { SeekAndRead(HookedSource(hook, OnCallersThread())); });
        ExpectEveryCallMayThrow(member, [&](const Hook& hook) { SeekAndRead(HookedSource(hook, joined)); });
        ExpectEveryCallMayThrow(member, [&](const Hook& hook) { ComputeStatistics(HookedSource(hook, readAhead)); });
    }
}

TEST(UsersExceptions, PassFromAValue) {
    struct HookedValue : Value {
        explicit HookedValue(Hook onCall) : Value(Array({1, 1, 1}, {1})), hook(std::move(onCall)) {}
        NDArrayViewPtr Data() const override {
            hook("Data");
            return Value::Data();
        }

        Hook hook;
    };
    ExpectEveryCallMayThrow(
        "Data", [](const Hook& hook) { InMemoryMinibatchSource({{L"n", std::make_shared<HookedValue>(hook)}}); });
}

TEST(UsersExceptions, OfTheirOwnTypesPassFromAStream) {
    struct ThrowingBuffer : std::streambuf {
        int_type underflow() override { std::rethrow_exception(thrown); }

        std::exception_ptr thrown;
    } buffer;
    const std::vector<std::exception_ptr> exceptions = UsersExceptions();
    for (size_t i = 0; i + 2 < exceptions.size(); ++i) {
        buffer.thrown = exceptions[i];
        std::istream stream(&buffer);
        ExpectVeryObject(buffer.thrown, [&] { Function::Load(stream, Cpu()); });
    }
}

// The children have a watchdog. The lock is like Python's: every callback takes it, and its holder may take it again.
TEST(HostsLock, MayBeHeldThroughoutIfNothingIsReadAhead) {
    const ScratchFolder folder;
    for (const MinibatchSourceConfig& config : {OnCallersThread(), OnCallersThread({EightSequences(folder)})})
        InChild([&] {
            std::recursive_mutex hosts;
            const std::scoped_lock held(hosts);
            const MinibatchSourcePtr source =
                HookedSource([&](std::string_view) { const std::scoped_lock lock(hosts); }, config);
            SeekAndRead(source);
            InChild([] {});
        });
}

TEST(HostsLock, IsNoHindranceToAForkFromACallback) {
    InChild([] {
        const Hook forking = [](std::string_view member) {
            if (member == "GetChunk")
                InChild([] { EXPECT_EQ(NextNumbers(HookedSource([](std::string_view) {}), 1), Numbers{0}); });
        };
        EXPECT_EQ(NextNumbers(HookedSource(forking, OnCallersThread()), 3), (Numbers{0, 1, 2}));
    });
}

TEST(UsersDeserializer, GetsOneCallAtATimeAndNoneAfterItsSourceIsGone) {
    const ScratchFolder folder;
    std::atomic<int> inside = 0, overlaps = 0, destroyed = 0;
    const Hook hook = [&](std::string_view member) {
        overlaps += ++inside > 1;
        std::this_thread::yield();
        destroyed += member == "~DataDeserializer";
        --inside;
    };
    for (int round = 1; round <= 20; ++round) {
        MinibatchSourceConfig config({}, false);
        if (round % 3 > 0) config.deserializers = {round % 3 == 1 ? EightSequences(folder) : ImageFiles(folder)};
        config.isMultithreaded = true;
        MinibatchSourcePtr source = HookedSource(hook, config);
        NextNumbers(source, 1);
        SeekAndRead(source);
        source = nullptr;
        EXPECT_EQ(destroyed, round);
    }
    EXPECT_EQ(overlaps, 0);
}

TEST(UsersDeserializer, IsReadAheadOnAThreadThatTakesNoSignal) {
    sigset_t blocked;
    sigemptyset(&blocked);
    const Hook hook = [&](std::string_view member) {
        if (member == "GetChunk") pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    };
    NextNumbers(HookedSource(hook), 1);
    EXPECT_EQ(sigismember(&blocked, SIGINT), 1);
}

}  // namespace
}  // namespace CNTK::test
