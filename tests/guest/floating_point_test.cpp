// The host's floating-point mode changes no result, and is left as it was.
#include <bit>
#include <cfenv>
#include <limits>

#include "guest/hosting.h"
#include "guest/programs/work.h"

namespace CNTK::test {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinite = std::numeric_limits<double>::infinity();
constexpr int kTraps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;

/// Runs `body` in a child that traps, where the processor can, and rounds upward.
void InStrictHost(const std::function<void()>& body) {
    InChild([&] {
        std::feclearexcept(FE_ALL_EXCEPT);
        feenableexcept(kTraps);
        std::fesetround(FE_UPWARD);
        const int traps = fegetexcept();
        body();
        EXPECT_EQ(fegetexcept(), traps);
        EXPECT_EQ(std::fetestexcept(kTraps), 0);
        volatile float one = 1, tiny = 1e-30F;
        EXPECT_GT(one + tiny, one) << "It no longer rounds upward.";
        EXPECT_GT(tiny * 1e-10F, 0) << "It now flushes denormal numbers.";
    });
}

/// Bits, since NaN equals nothing.
template <typename T>
void ExpectSameInStrictHost(const std::function<std::vector<T>()>& work) {
    const auto bytes = [&] {
        const std::vector<T> numbers = work();
        return std::string(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T));
    };
    const std::string expected = bytes();
    EXPECT_FALSE(expected.empty());
    InStrictHost([&] { EXPECT_TRUE(bytes() == expected); });
}

TEST(StrictHost, GetsTheSameFromAllWork) {
    SetMaxNumCPUThreads(2);
    for (const Work& work : kWork) {
        SCOPED_TRACE(work.name);
        ExpectSameInStrictHost<float>(work.run);
    }
    SetMaxNumCPUThreads(0);
}

TEST(StrictHost, ReadsNumbersBeyondAFloat) {
    const ScratchFolder folder;
    const Deserializer file = TextFile(folder, "|n 1e99\n|n 0.7\n|n 1e-99\n");
    InStrictHost([&] {
        EXPECT_EQ(NextNumbers(CreateCompositeMinibatchSource({{file}, false}), 3), (Numbers{kInfinite, 0.7F, 0}));
    });
    for (const std::string word : {"1e999", "nan"}) {
        const Deserializer bad = TextFile(folder, "|n " + word + "\n");
        InStrictHost([&] {
            ExpectThrows([&] { NextNumbers(CreateCompositeMinibatchSource({{bad}}), 1); },
                         {word, "not a finite number"});
        });
    }
}

TEST(StrictHost, GetsTheSameImages) {
    const ScratchFolder folder;
    const Deserializer images = ImageFiles(folder, {ReaderColor(0.3F, 0.3F, 0.3F), ReaderScale(7, 3, 3, L"lanczos")});
    ExpectSameInStrictHost<double>(
        [&] { return NextNumbers(CreateCompositeMinibatchSource({{images}}), 2, L"image"); });
}

TEST(StrictHost, RoundsHalvesToNearest) {
    const std::vector<std::pair<float, std::uint16_t>> cases = {{std::numeric_limits<float>::quiet_NaN(), 0x7E00},
                                                                {65520, 0x7C00},
                                                                {65519, 0x7BFF},
                                                                {-1.0004F, 0xBC00},
                                                                {0x1.002p0F, 0x3C00},
                                                                {0x1.006p0F, 0x3C02},
                                                                {0x1p-25F, 0},
                                                                {0x1.1p-25F, 1},
                                                                {0x1.8p-24F, 2},
                                                                {0x1.4p-23F, 2},
                                                                {0x1.FFCp-15F, 0x0400},
                                                                {1e-40F, 0},
                                                                {-0.0F, 0x8000}};
    InStrictHost([&] {
        for (const auto& [number, expected] : cases)
            EXPECT_EQ(std::bit_cast<std::uint16_t>(float16(number)), expected) << number;
    });
}

TEST(StrictHost, FillsAndComparesArrays) {
    InStrictHost([] {
        const auto filled = [](double number, DataType type) {
            return NDArrayView(number, type, {1}, Cpu()).AsScalar<double>();
        };
        EXPECT_EQ(filled(1e300, DataType::Float), kInfinite);
        EXPECT_EQ(filled(0.7, DataType::Float), 0.7F);
        EXPECT_EQ(filled(1e300, DataType::Float16), kInfinite);
        EXPECT_EQ(filled(kNotANumber, DataType::Int8), 0);
        const DictionaryValue array(NDArrayView(kNotANumber, DataType::Float, {2}, Cpu()));
        EXPECT_FALSE(array == DictionaryValue(array));
    });
    ExpectSameInStrictHost<double>([] { return NumbersOf(NDArrayView::RandomNormal<float>({99}, 0, 1e39, 1, Cpu())); });
}

TEST(StrictHost, GetsTheSameStatistics) {
    ExpectSameInStrictHost<double>([] {
        const ValuePtr samples = Value::CreateBatch(NDShape{2}, Numbers{0.1, kInfinite, 0.7, 1, 0.2, 1}, Cpu());
        const MinibatchSourcePtr source = InMemoryMinibatchSource({{L"n", samples}}, MinibatchSource::FullDataSweep);
        std::unordered_map<StreamInformation, std::pair<NDArrayViewPtr, NDArrayViewPtr>> statistics;
        const auto& results = statistics[source->StreamInfo(L"n")];
        ComputeInputPerDimMeansAndInvStdDevs(source, statistics);
        return NumbersOf(results.second);
    });
}

TEST(StrictHost, ReportsALossThatHasOverflowed) {
    const ScratchFolder folder;
    InStrictHost([&] {
        const ProgressWriterPtr writer = CreateTensorBoardProgressWriter(folder.path.wstring(), 1);
        for (const double sum : {1e300, kInfinite, kInfinite})
            writer->UpdateTraining(1, std::make_shared<Value>(Array({1}, {sum})), nullptr);
        EXPECT_EQ(writer->TotalTrainingUpdates(), 3);
    });
}

TEST(StrictHost, HasItsDeserializerCalledInItsOwnMode) {
    InStrictHost([] {
        for (const bool readsAhead : {false, true}) {
            MinibatchSourceConfig config({}, false);
            config.isMultithreaded = readsAhead;
            const Hook hook = [](std::string_view member) { EXPECT_EQ(std::fegetround(), FE_UPWARD) << member; };
            EXPECT_EQ(NextNumbers(HookedSource(hook, config), 4), (Numbers{0, 1, 2, 3}));
        }
    });
}

}  // namespace
}  // namespace CNTK::test
