// Files that are not what they should be.

#include <cmath>
#include <cstring>
#include <random>

#include "fixtures.h"

namespace CNTK::test {
namespace {

using namespace std::string_literals;
using List = std::vector<DictionaryValue>;

constexpr const wchar_t* kNodes = L"primitive_functions";

Dictionary& Node(Dictionary& model, const wchar_t* name) { return RecordWith(model, kNodes, L"name", name); }
Dictionary& Leaf(Dictionary& model, const wchar_t* name) { return RecordWith(model, L"inputs", L"name", name); }
DictionaryValue& Operand(Dictionary& node) { return node[L"inputs"].Value<List>()[0]; }
std::wstring OutputOf(Dictionary& node) { return node[L"uid"].Value<std::wstring>() + L"_Output_0"; }

TEST(BadFiles, TheMessageNamesTheFileAndTheCause) {
    const Folder folder;
    const std::string model = BytesOf(FeedForward());
    Dictionary().Save(folder.Path("dictionary"));
    const struct {
        std::wstring path;
        const char* cause;
    } cases[] = {
        {folder.Path("absent"), "No such file"},
        {folder.Path(""), "Is a directory"},
        {folder.Write("empty", ""), "empty"},
        {folder.Write("text", "|features 1 2 3\n"), "not in CNTK's format"},
        {folder.Write("half", model.substr(0, model.size() / 2)), "damaged"},
        {folder.Write("legacy", "B\0C\0N\0\0\0B\0V\0"s), "cut short"},
        {folder.Path("dictionary"), "not a CNTK model"},
    };
    for (const auto& row : cases)
        ExpectThrows([&] { Function::Load(row.path); }, {std::filesystem::path(row.path), row.cause});
}

TEST(BadFiles, OtherFormatsAreRefused) {
    ExpectThrows([] { FromBytes("B\0C\0N\0\0\0"s); }, {"loads from a file"});
    EXPECT_THROW(Function::Load(nullptr, 5), std::invalid_argument);
}

TEST(BadFiles, AnotherFormatIsNamed) {
    const Folder folder;
    FeedForward()->Save(folder.Path("exported"), ModelFormat::ONNX);
    ExpectThrows([&] { Dictionary::Load(folder.Path("exported")); }, {"exported", "ONNX"});
    const std::pair<std::string, const char*> rows[] = {
        {"\x08\x07\x3a\x00"s, "ONNX"},  // With no producer's name, it decodes as an empty dictionary.
        {"\x80\x02\0\0\0\0\0\0{\"w\":{\"dtype\":\"F32\""s, "safetensors"},
        {"PK\3\4\0\0\x08\x08"s, "PyTorch"},
        {"\x80\x02\x8a\x0al\xfc\x9c", "pickle"},
        {"\x89HDF\r\n\x1a\n", "HDF5"},
        {"\x93NUMPY\1\0"s, "NumPy"},
        {"GGUF\3\0\0\0"s, "GGUF"},
        {"\x1f\x8b\x08\0"s, "gzip"},
        {"BZh91AY&SY", "bzip2"},
        {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
        {"\n\n<!DOCTYPE html>\n<html>", "HTML"},
    };
    for (const auto& row : rows) {
        const std::wstring path = folder.Write("file", row.first);
        std::istringstream stream(row.first);
        ExpectThrows([&] { Function::Load(path); }, {"file", row.second});
        ExpectThrows([&] { FeedForward()->Restore(path); }, {"file", row.second});
        ExpectThrows([&] { Dictionary::Load(path); }, {"file", row.second});
        ExpectThrows([&] { FromBytes(row.first); }, {"buffer", row.second});
        ExpectThrows([&] { Function::Load(stream); }, {"stream", row.second});
    }
}

TEST(BadFiles, FaultsInTheGraphAreNamed) {
    const struct {
        FunctionPtr (*build)();
        void (*damage)(Dictionary&);
        const char* cause;
    } cases[] = {
        {FeedForward, [](Dictionary& m) { m[L"root"] = L"nowhere"; }, "'nowhere' has no record"},
        {FeedForward, [](Dictionary& m) { Node(m, L"y")[L"op"] = size_t{999}; }, "code 999"},
        {FeedForward, [](Dictionary& m) { Node(m, L"y")[L"op"] = 3; }, "'op'"},
        {FeedForward, [](Dictionary& m) { Node(m, L"y")[L"inputs"] = List(); }, "0 operands"},
        {FeedForward, [](Dictionary& m) { Operand(Node(m, L"y")) = L"ghost"; }, "'ghost' has no record"},
        {FeedForward, [](Dictionary& m) { Operand(Node(m, L"y")).Value<std::wstring>().back() = L'7'; }, "no output"},
        {FeedForward, [](Dictionary& m) { Operand(Node(m, L"y")) = OutputOf(Node(m, L"y")); }, "has no record"},
        {FeedForward, [](Dictionary& m) { Leaf(m, L"b")[L"uid"] = Leaf(m, L"W")[L"uid"]; }, "two records"},
        {FeedForward, [](Dictionary& m) { Leaf(m, L"b")[L"kind"] = size_t{1}; }, "not the record of a leaf"},
        {FeedForward, [](Dictionary& m) { Leaf(m, L"b")[L"shape"] = NDShape{1UL << 40}; },
         "needs a value of its shape"},
        {FeedForward, [](Dictionary& m) { Leaf(m, L"x")[L"shape"] = NDShape(3, 1UL << 40); }, "2^56"},
        {FeedForward,
         [](Dictionary& m) {
             const NDArrayView empty(DataType::Float, {0, 1 << 30}, Cpu());
             Leaf(m, L"b").Add(L"kind", size_t{3}, L"is_sparse", true, L"shape", empty.Shape(), L"value", empty);
         },
         "A sparse array needs 1"},
        {Recurrent, [](Dictionary& m) { Operand(Node(m, L"h")) = OutputOf(Node(m, L"h")); }, "at the same step"},
        {Blocks,
         [](Dictionary& m) {
             Node(m, L"ratio")[L"block_function_composite"].Value<Dictionary>()[L"root"] = m[L"root"];
         },
         "inside a block and above it"},
    };
    for (const auto& row : cases) {
        Dictionary model = row.build()->Serialize();
        row.damage(model);
        ExpectThrows([&] { Function::Deserialize(model); }, {row.cause});
    }
}

TEST(BadFiles, EndlessNestingOfBlocksIsRefused) {
    Dictionary model = Blocks()->Serialize();
    Dictionary block = Node(model, L"ratio");
    block.Add(L"block_function_composite_arguments_map_keys", List(), L"block_function_composite_arguments_map_values",
              List());
    for (int depth = 0; depth < 10000; ++depth) {
        block[L"block_function_composite"].Value<Dictionary>()[L"root"] = model[L"root"];
        model[L"root"] = block[L"uid"] = std::to_wstring(depth);
        model[kNodes].Value<List>().emplace_back(block);
    }
    ExpectThrows([&] { Function::Deserialize(model); }, {"nest too deep"});
}

TEST(BadFiles, BlocksMayShareNodesButNotWithoutEnd) {
    const auto sharing = [](size_t count) {
        const FunctionPtr shared = Splice(std::vector<Variable>(count, Constant::Scalar(1.0F)), Axis(0));
        std::vector<Variable> blocks;
        while (blocks.size() < count) blocks.emplace_back(AsBlock(Negate(shared), {}, L"Shared"));
        return Combine(blocks);
    };
    EXPECT_EQ(Reloaded(sharing(100))->Outputs().size(), 100);
    ExpectThrows([&] { Reloaded(sharing(2000)); }, {"too many of its blocks share"});
}

TEST(BadFiles, ABodyThatIsUsedTwiceAtEveryLevelTakesNoExponentialTime) {
    constexpr int kDepth = 60;
    FunctionPtr model = Abs(Constant::Scalar(1.0F));
    const auto wrapped = [&] { return AsBlock(FunctionPtr(model), {}, L"Twice"); };
    for (int depth = 0; depth < kDepth; ++depth) model = Plus(wrapped(), wrapped());
    EXPECT_EQ(Outcome(Reloaded(model)), Numbers{std::ldexp(1.0, kDepth)});
}

TEST(BadFiles, ListsNestNoDeeperThanTheyCanBeSaved) {
    const auto field = [](char tag, const std::string& bytes) {
        const std::string length = {static_cast<char>(bytes.size() | 0x80), static_cast<char>(bytes.size() >> 7)};
        return tag + length + bytes;
    };
    std::string bytes;
    for (int depth = 0; depth < 33; ++depth) bytes = "\x10\x09" + field('\x5A', field('\x0A', bytes));
    std::istringstream stream(bytes);
    DictionaryValue value;
    ExpectThrows([&] { stream >> value; }, {"only 32 deep"});
}

TEST(BadFiles, EveryTruncationThrows) {
    const std::string bytes = BytesOf(FeedForward());
    for (size_t length = 1; length < bytes.size(); ++length)
        EXPECT_THROW(FromBytes(bytes.substr(0, length)), std::runtime_error) << length;
}

// Whether a model loads. One that does may refuse to run, but must save.
bool Survives(const std::string& bytes) {
    FunctionPtr model;
    try {
        model = FromBytes(bytes);
        Outcome(model);
    } catch (const std::exception& error) {
        EXPECT_EQ(std::strstr(error.what(), "A defect in"), nullptr);
    }
    return model && !BytesOf(model).empty();
}

void CollectValues(DictionaryValue& value, std::vector<DictionaryValue*>& values) {
    if (value.ValueType() == DictionaryValue::Type::Dictionary)
        for (auto& [key, inner] : value.Value<Dictionary>()) CollectValues(inner, values);
    if (value.ValueType() == DictionaryValue::Type::Vector)
        for (DictionaryValue& inner : value.Value<List>()) CollectValues(inner, values);
    values.push_back(&value);
}

std::string WithFlippedBit(const FunctionPtr& model, std::mt19937& random) {
    std::string bytes = BytesOf(model);
    char& byte = bytes[random() % bytes.size()];
    byte = static_cast<char>(byte ^ (1 << (random() % 8)));
    return bytes;
}

// One value takes the place of another of its type, which gets past the parser and rewires the graph.
std::string WithMisplacedValue(const FunctionPtr& model, std::mt19937& random) {
    DictionaryValue whole = model->Serialize();
    std::vector<DictionaryValue*> values;
    CollectValues(whole, values);
    values.pop_back();
    DictionaryValue& target = *values[random() % values.size()];
    std::erase_if(values, [&](const DictionaryValue* value) { return value->ValueType() != target.ValueType(); });
    target = *values[random() % values.size()];
    return (std::ostringstream() << whole.Value<Dictionary>()).str();
}

TEST(BadFiles, MutationsThrowOrLoad) {
    constexpr int kTrials = 400;
    std::mt19937 random(1);
    for (const FunctionPtr& model : {FeedForward(), Recurrent(), Blocks()}) {
        for (const auto mutate : {WithFlippedBit, WithMisplacedValue}) {
            int loaded = 0;
            for (int trial = 0; trial < kTrials; ++trial) loaded += Survives(mutate(model, random)) ? 1 : 0;
            EXPECT_GT(loaded, 0);
            EXPECT_LT(loaded, kTrials);
        }
    }
}

}  // namespace
}  // namespace CNTK::test
