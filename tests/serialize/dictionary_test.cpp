// Dictionaries as bytes, and how files are replaced.
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "fixtures.h"

namespace CNTK::test {
namespace {

using namespace std::string_literals;
namespace fs = std::filesystem;
using List = std::vector<DictionaryValue>;

DictionaryValue Filled(DataType type, double fill, const NDShape& shape = {2}) {
    return NDArrayView(fill, type, shape);
}

std::string Encoded(const DictionaryValue& value) { return (std::ostringstream() << value).str(); }

DictionaryValue Decoded(const std::string& bytes) {
    DictionaryValue value;
    std::istringstream(bytes) >> value;
    return value;
}

Dictionary Holding(const DictionaryValue& value) {
    Dictionary dictionary;
    dictionary[L"k"] = value;
    return dictionary;
}

TEST(Wire, EachTypeHasTheBytesThatCntkUses) {
    const std::string kVersion = "\x08\x02";
    const struct {
        DictionaryValue value;
        std::string bytes;
    } cases[] = {
        {{}, ""},
        {false, "\x10\x01\x18\x00"s},
        {-1, "\x10\x02\x20\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"},
        {size_t{300}, "\x10\x03\x28\xac\x02"},
        {1.0F, "\x10\x04\x35\0\0\x80\x3f"s},
        {2.0, "\x10\x05\x39\0\0\0\0\0\0\0\x40"s},
        {L"\u00e9", "\x10\x06\x42\x02\xc3\xa9"},
        {NDShape{2, 3}, "\x10\x07\x4a\x04\x0a\x02\x02\x03"},
        {Axis(L"t"), "\x10\x08\x52\x0b\x08\xff\xff\xff\xff\x07\x12\x01t\x18\x01"},
        {List(1), "\x10\x09\x5a\x04\x0a\x02\x08\x02"},
        {Holding({}), "\x10\x0a\x62\x0b\x08\x02\x12\x07\x0a\x01k\x12\x02\x08\x02"},
        {Filled(DataType::Float, 1, {}), "\x10\x0b\x6a\x0c\x08\x01\x1a\0\x22\x06\x0a\x04\0\0\x80\x3f"s},
        {Filled(DataType::Float16, 1, {}), "\x10\x0b\x6a\x0c\x08\x04\x1a\0\x22\x06\x0a\x04\0\0\x80\x3f"s},
        {Filled(DataType::Int8, -2, {}), "\x10\x0b\x6a\x09\x08\x05\x1a\0\x32\x03\x0a\x01\xfe"s},
        {Filled(DataType::Int16, -2, {}), "\x10\x0b\x6a\x09\x08\x06\x1a\0\x3a\x03\x0a\x01\x03"s},
    };
    for (const auto& [value, bytes] : cases) {
        SCOPED_TRACE(DictionaryValue::TypeName(value.ValueType()));
        EXPECT_EQ(Encoded(value), kVersion + bytes);
        EXPECT_TRUE(Decoded(kVersion + bytes) == value);
    }
}

TEST(Wire, EdgeValuesSurvive) {
    const DictionaryValue values = List{NDShape(),
                                        NDShape::Unknown(),
                                        NDShape{NDShape::FreeDimension, NDShape::InferredDimension},
                                        Axis(-1),
                                        Axis::AllAxes(),
                                        Axis::EndStaticAxis(),
                                        L"",
                                        List(),
                                        Dictionary(),
                                        Filled(DataType::Double, 0.1),
                                        Filled(DataType::Float, 1, {0, 3}),
                                        NDArrayView(DataType::Float, StorageFormat::SparseCSC, {3, 2}, Cpu())};
    EXPECT_TRUE(Decoded(Encoded(values)) == values);
    EXPECT_TRUE(Decoded(Encoded(Axis::DefaultBatchAxis())).Value<Axis>().IsBatchAxis());
}

TEST(Wire, UnknownFieldsAndTypesAreSkipped) {
    EXPECT_TRUE(Decoded("\x08\x09\x10\x03\xa0\x06\x01\x28\x07") == size_t{7});
    EXPECT_FALSE(Decoded("\x08\x02\x10\x63").HasValue());
}

TEST(Wire, TheLargeFormTakesElementsFromBehindTheMessage) {
    const std::string floats = "\x0a\x0b\x10\x0b\x6a\x07\x08\x01\x1a\x03\x0a\x01\x02";
    const std::string doubles = "\x0a\x0b\x10\x0b\x6a\x07\x08\x02\x1a\x03\x0a\x01\x01";
    const std::string message = "\x10\x09\x5a\x1a" + floats + doubles;
    const std::string file = "ktnc\x1e\0\0\0"s + message + "\0\0\x80\x3f\0\0\x80\x3f"s + "\0\0\0\0\0\0\0\x40"s;
    EXPECT_TRUE(Decoded(file) == List({Filled(DataType::Float, 1), Filled(DataType::Double, 2, {1})}));
    for (size_t length = 0; length < file.size(); ++length)
        EXPECT_THROW(Decoded(file.substr(0, length)), std::runtime_error) << length;
    EXPECT_THROW(Decoded(message), std::runtime_error);
}

TEST(Wire, AbsurdSizesAreRefusedWithoutAllocating) {
    const std::string hugeArray = "\x10\x0b\x6a\x0d\x08\x01\x1a\x09\x0a\x07\x80\x80\x80\x80\x80\x80\x01";
    for (const std::string& bytes : {hugeArray, "ktnc\x11\0\0\0"s + hugeArray, "ktnc\xff\xff\xff\xff\x08\x02"s,
                                     "\x10\x06\x42\xf0\xff\xff\xff\x07text"s})
        EXPECT_THROW(Decoded(bytes), std::runtime_error);
}

TEST(Wire, WhatIsTooDeepToReadIsNotWritten) {
    DictionaryValue nest = Filled(DataType::Float, 1);
    for (int depth = 0; depth < 32; ++depth) nest = Holding(nest);
    EXPECT_TRUE(Decoded(Encoded(nest)) == nest);
    EXPECT_THROW(Encoded(Holding(nest)), std::invalid_argument);
}

TEST(Wire, AStreamMayThrowOnFailure) {
    std::stringstream stream;
    stream.exceptions(std::ios::failbit | std::ios::badbit);
    Dictionary copy;
    stream << Holding(1);
    stream >> copy;
    EXPECT_TRUE(copy == Holding(1));
}

// It needs 7 GB of memory, so it runs only under --gtest_also_run_disabled_tests.
TEST(Wire, DISABLED_ArraysAbove2GBUseTheLargeForm) {
    const Folder folder;
    const size_t count = (size_t{1} << 29) + 1;
    List arrays = {Filled(DataType::Int16, 3), Filled(DataType::Float16, 4), {}, Filled(DataType::Int8, 5)};
    arrays[2] = Filled(DataType::Float, 6, {count});
    DictionaryValue(arrays).Save(folder.Path("large"));
    EXPECT_GT(fs::file_size(folder.path / "large"), 4 * count);

    const DictionaryValue loaded = DictionaryValue::Load(folder.Path("large"));
    for (const size_t small : {0, 1, 3}) EXPECT_TRUE(loaded.Value<List>()[small] == arrays[small]);
    const auto* elements = loaded.Value<List>()[2].Value<NDArrayView>().DataBuffer<float>();
    EXPECT_EQ(std::count(elements, elements + count, 6.0F), count);
}

TEST(Files, PathsAreUtf8AndFoldersAreMade) {
    const Folder folder;
    const std::wstring path = folder.Path("new/") + L"mod\u00e8le";
    Holding(1).Save(path);
    EXPECT_TRUE(fs::exists(folder.path / "new/mod\xc3\xa8le"));
    EXPECT_TRUE(Dictionary::Load(path) == Holding(1));
    DictionaryValue(2.5).Save(path);
    EXPECT_TRUE(DictionaryValue::Load(path) == 2.5);
}

TEST(Files, SavingKeepsLinksAndPermissions) {
    const Folder folder;
    const fs::perms secret = fs::perms::owner_read | fs::perms::owner_write;
    fs::permissions(folder.Write("real", "old"), secret);
    fs::create_symlink("real", folder.path / "link");
    Holding(1).Save(folder.Path("link"));
    EXPECT_TRUE(fs::is_symlink(folder.path / "link"));
    EXPECT_TRUE(Dictionary::Load(folder.Path("real")) == Holding(1));
    EXPECT_EQ(fs::status(folder.path / "real").permissions(), secret);
}

TEST(Files, ASaveRemovesWhatKilledSavesLeftAndNothingElse) {
    const Folder folder;
    folder.Write(".cntk-0123456789abcdef.tmp", "half");
    for (const char* name : {".cntk-notes.tmp", ".cntk-0123456789abcdeg.tmp", "model.tmp"}) folder.Write(name, "mine");
    Holding(1).Save(folder.Path("model"));
    EXPECT_FALSE(fs::exists(folder.path / ".cntk-0123456789abcdef.tmp"));
    EXPECT_EQ(folder.FileCount(), 4);
}

TEST(Files, SavesInOneFolderLeaveEachOtherAlone) {
    const Folder folder;
    const auto saveOften = [&](const std::string& name) {
        const Dictionary large = Holding(Filled(DataType::Float, 1, {20000}));
        for (int i = 0; i < 40; ++i) EXPECT_NO_THROW(large.Save(folder.Path(name)));
    };
    std::vector<std::jthread> threads;
    for (const char* name : {"a", "b", "c"}) threads.emplace_back(saveOften, name);
    threads.clear();
    EXPECT_EQ(folder.FileCount(), 3);
}

// Makes writes fail past a size, as on a disk that has filled up.
class NearlyFullDisk {
public:
    explicit NearlyFullDisk(rlim_t room) : m_handler(std::signal(SIGXFSZ, SIG_IGN)) {
        getrlimit(RLIMIT_FSIZE, &m_limit);
        const rlimit tight{room, m_limit.rlim_max};
        setrlimit(RLIMIT_FSIZE, &tight);
    }
    ~NearlyFullDisk() {
        setrlimit(RLIMIT_FSIZE, &m_limit);
        std::signal(SIGXFSZ, m_handler);
    }

private:
    void (*m_handler)(int);
    rlimit m_limit{};
};

TEST(Files, AFailedSaveLeavesTheOldFileAndNothingElse) {
    const Folder folder;
    const std::wstring path = folder.Write("model", "old");
    {
        const NearlyFullDisk disk(64);
        EXPECT_THROW(FeedForward()->Save(path), std::runtime_error);
        EXPECT_THROW(Holding(Filled(DataType::Float, 1, {20})).Save(path), std::runtime_error);
        EXPECT_THROW(Holding(Filled(DataType::Float, 1, {100000})).Save(path), std::runtime_error);
    }
    EXPECT_THROW(Holding(TrainingParameterSchedule<double>(0.1)).Save(path), std::invalid_argument);
    EXPECT_THROW(Exp(Parameter({NDShape::InferredDimension}, 0.0F))->Save(path), std::logic_error);
    EXPECT_THROW(Holding(1).Save(path + L"\0.new"s), std::invalid_argument);
    EXPECT_THROW(Holding(1).Save(folder.Path("")), std::runtime_error);
    EXPECT_EQ(folder.Read("model"), "old");
    EXPECT_EQ(folder.FileCount(), 1);
}

}  // namespace
}  // namespace CNTK::test
