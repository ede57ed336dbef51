// The CNTK binary format.
#include <fstream>

#include "data/reading.h"

namespace CNTK::test {
namespace {

using Cbf = Reading;

template <typename T>
std::string Bytes(const std::vector<T>& fields) {
    return {reinterpret_cast<const char*>(fields.data()), fields.size() * sizeof(T)};
}

const auto kCounts = Bytes<std::uint32_t>;
const auto kOffsets = Bytes<std::uint64_t>;

/// Two chunks, of two sequences and of one. 'n' is two floats, and 's' is three sparse doubles.
std::string Sample() {
    const std::string mark = "nib_ktnc", prefix = mark + kCounts({1});
    const std::string first = kCounts({2, 1}) +  // Lengths.
                              kCounts({2}) + Bytes<float>({1, 2, 3, 4}) + kCounts({1}) + Bytes<float>({5, 6}) +  // 'n'.
                              kCounts({2, 2}) + Bytes<double>({7, 8}) + kCounts({0, 2, 0, 2}) + kCounts({1, 0, 0});
    const std::string second = kCounts({1, 1}) + Bytes<float>({9, 10}) + kCounts({0, 0});
    const std::string streams =
        '\0' + kCounts({1}) + 'n' + '\0' + kCounts({2}) + '\1' + kCounts({1}) + "s\1" + kCounts({3});
    const std::string chunks =
        kOffsets({prefix.size()}) + kCounts({2, 3}) + kOffsets({prefix.size() + first.size()}) + kCounts({1, 1});
    const std::string data = prefix + first + second;
    return data + mark + kCounts({2, 2}) + streams + chunks + kOffsets({data.size()});
}

TEST_F(Cbf, DeliversEveryStreamInItsOwnType) {
    const Deserializer file = CBFDeserializer(Write("a.cbf", Sample()));
    EXPECT_EQ(Read(Open(file), {3, 3, 3}), (Texts{"1 2 3 4 | 5 6", "9 10.", "end"}));
    EXPECT_EQ(Read(Open(file), {9}, L"s"), Texts{"0 0 0 7 0 8 | 0 0 0 | ."});
    EXPECT_EQ(Open(file)->StreamInfo(L"s").m_elementType, DataType::Double);
}

TEST_F(Cbf, RenamesStreams) {
    const std::wstring path = Write("a.cbf", Sample());
    EXPECT_EQ(Read(Open(CBFDeserializer(path, {{L"s", 2, false, L"n"}, {L"n", 3, true, L"s"}})), {1}, L"s"),
              Texts{"1 2 3 4"});
    ExpectThrows([&] { Open(CBFDeserializer(path, {{L"x", 2, false, L"y"}})); }, {"no stream called 'y'"});
    ExpectThrows([&] { Open(CBFDeserializer(path, {{L"x", 2, false, L"n"}, {L"y", 2, false, L"n"}})); }, {"two names"});
}

TEST_F(Cbf, KeysArePositions) {
    const auto config = InOrder({File("2 |m 20\n0 |m 0\n", {{L"m", 1}}), CBFDeserializer(Write("a.cbf", Sample()))});
    EXPECT_EQ(Read(CreateCompositeMinibatchSource(config), {9}), Texts{"9 10 | 1 2 3 4."});
}

TEST_F(Cbf, ErrorsNameTheFileAndTheCause) {
    constexpr std::uint32_t kHuge = 0x7FFFFFFF;
    const size_t header = Sample().rfind("nib_ktnc");
    const std::vector<std::tuple<size_t, std::uint32_t, std::string>> cases = {
        {0, 0, "does not begin with the format's mark"},
        {8, 2, "its version is 2"},
        {12, 5, "add up to 3"},
        {20, kHuge, "sequence 0, stream 'n': 2147483647 items of 8 bytes are announced"},
        {56, kHuge, "sequence 0, stream 's': 2147483647 items"},
        {80, 3, "the index 3 is outside its dimension, 3"},
        {84, 1, "do not add up to 2"},
        {header + 8, kHuge, "2147483647 items of 16 bytes"},
        {header + 12, kHuge, "2147483647 streams"},
        {header + 23, 0, "the dimension 0"},
        {header + 46, kHuge, "cannot be a chunk of 2147483647 sequences"},
        {header + 70, 12, "do not lead to a header"},
    };
    for (const auto& [offset, count, message] : cases) {
        const std::wstring path = Write("a.cbf", Sample().replace(offset, 4, kCounts({count})));
        ExpectThrows([&] { Read(Open(CBFDeserializer(path)), {9}); }, {"a.cbf'", message});
    }
}

TEST_F(Cbf, AHugeChunkIsRefusedUnread) {
    constexpr std::uint64_t kHeader = std::uint64_t{1} << 36;
    const std::string sample = Sample(), header = sample.substr(sample.rfind("nib_ktnc"));
    const std::filesystem::path path = Write("a.cbf", sample);
    std::filesystem::resize_file(path, kHeader);
    std::ofstream(path, std::ios::app) << header.substr(0, header.size() - sizeof kHeader) << kOffsets({kHeader});
    ExpectThrows([&] { Open(CBFDeserializer(path.wstring())); }, {"a.cbf'", "4 GiB at most"});
}

TEST_F(Cbf, DamagedFilesAreReadOrRefused) {
    const std::string intact = Sample();
    const auto read = [&](const std::string& bytes) {
        return Open(CBFDeserializer(Write("a.cbf", bytes)))->GetNextMinibatch(9, Cpu()).size();
    };
    for (size_t place = 0; place < intact.size(); ++place) {
        ExpectThrows([&] { read(intact.substr(0, place)); }, {"a.cbf' is not a valid CBF file"});
        for (const char damage : {'\0', '\1', '\x7F', '\xFF'}) {
            try {
                EXPECT_EQ(read(std::string(intact).replace(place, 1, 1, damage)), 2) << place;
            } catch (const std::exception& error) {
                EXPECT_NE(std::string(error.what()).find("a.cbf'"), std::string::npos) << error.what();
            }
        }
    }
}

}  // namespace
}  // namespace CNTK::test
