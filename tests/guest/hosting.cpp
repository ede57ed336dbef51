#include "guest/hosting.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>

namespace CNTK::test {
namespace {

struct HookedData : DenseSequenceData {
    HookedData(Hook onCall, std::vector<float> samples)
        : DenseSequenceData(samples.size()), hook(std::move(onCall)), numbers(std::move(samples)) {}
    ~HookedData() override { hook("~SequenceData"); }

    const NDShape& GetSampleShape() override {
        hook("GetSampleShape");
        return shape;
    }
    const void* GetDataBuffer() override {
        hook("GetDataBuffer");
        return numbers.data();
    }

    Hook hook;
    std::vector<float> numbers;
    NDShape shape = {1};
};

struct HookedChunk : Chunk {
    HookedChunk(Hook onCall, float number) : hook(std::move(onCall)), first(number) {}
    ~HookedChunk() override { hook("~Chunk"); }

    void GetSequence(size_t index, std::vector<SequenceDataPtr>& streams) override {
        hook("GetSequence");
        streams.push_back(
            std::make_shared<HookedData>(hook, index == 0 ? std::vector{first} : std::vector{first + 1, first + 2}));
    }

    Hook hook;
    float first;
};

struct HookedDeserializer : DataDeserializer {
    explicit HookedDeserializer(Hook onCall) : hook(std::move(onCall)) {}
    ~HookedDeserializer() override { hook("~DataDeserializer"); }

    std::vector<StreamInformation> StreamInfos() override {
        hook("StreamInfos");
        return {{L"n", 0, StorageFormat::Dense, DataType::Float, {1}}};
    }
    std::vector<ChunkInfo> ChunkInfos() override {
        hook("ChunkInfos");
        return {{0, 3, 2}, {1, 3, 2}, {2, 3, 2}, {3, 3, 2}};
    }
    void SequenceInfosForChunk(ChunkIdType chunk, std::vector<SequenceInfo>& sequences) override {
        hook("SequenceInfosForChunk");
        for (unsigned i = 0; i < 2; ++i) sequences.push_back({i, i + 1, chunk, {2 * size_t{chunk} + i, 0}});
    }
    bool GetSequenceInfo(const SequenceInfo&, SequenceInfo&) override { return false; }
    ChunkPtr GetChunk(ChunkIdType chunk) override {
        hook("GetChunk");
        return std::make_shared<HookedChunk>(hook, 3 * chunk);
    }

    Hook hook;
};

}  // namespace

void InChild(const std::function<void()>& body) {
    constexpr unsigned kPatienceInSeconds = 120;
    if (testing::Test::HasFailure()) return;
    std::fflush(nullptr);
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
        alarm(kPatienceInSeconds);
        EXPECT_NO_THROW(body());
        std::fflush(stdout);
        _exit(testing::Test::HasFailure() ? 1 : 0);
    }
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0) << "The child: " << (WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "failed");
}

MinibatchSourcePtr HookedSource(const Hook& hook, const MinibatchSourceConfig& config) {
    return CreateCompositeMinibatchSource(config, {std::make_shared<HookedDeserializer>(hook)});
}

Deserializer TextFile(const ScratchFolder& folder, const std::string& text, const std::string& stream) {
    const std::filesystem::path path = folder.path / (stream + ".ctf");
    std::ofstream(path) << text;
    return CTFDeserializer(path.wstring(), {{std::wstring(stream.begin(), stream.end()), 1}});
}

Deserializer ImageFiles(const ScratchFolder& folder, const std::vector<ImageTransform>& transforms) {
    // A bitmap's headers, after "BM": 4 x 4 pixels of 24 bits, in one plane.
    constexpr std::uint32_t kLevels = 4 * 4 * 3, kHeaders[13] = {54 + kLevels, 0, 54, 40, 4, 4, 24 << 16 | 1};
    std::ofstream map(folder.path / "map");
    for (unsigned image = 0; image < 8; ++image) {
        const std::filesystem::path path = folder.path / (std::to_string(image) + ".bmp");
        std::ofstream file(path, std::ios::binary);
        file.write("BM", 2).write(reinterpret_cast<const char*>(kHeaders), sizeof kHeaders);
        for (unsigned level = 0; level < kLevels; ++level) file.put(static_cast<char>(image + 37 * level));
        map << path.string() << "\t0\n";
    }
    return ImageDeserializer((folder.path / "map").wstring(), L"label", 1, L"image", transforms);
}

Numbers NextNumbers(const MinibatchSourcePtr& source, size_t samples, const std::wstring& stream) {
    return NumbersOf(source->GetNextMinibatch(samples, Cpu()).at(source->StreamInfo(stream)).data);
}

}  // namespace CNTK::test
