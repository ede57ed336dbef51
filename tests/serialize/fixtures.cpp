#include "fixtures.h"

#include <filesystem>
#include <fstream>

namespace CNTK::test {
namespace {

namespace fs = std::filesystem;

Parameter Weights(const std::wstring& name, const NDShape& shape, const Numbers& elements) {
    return Parameter(Array(shape, elements, DataType::Float), name);
}

}  // namespace

Variable Pairs() { return InputVariable({2}, DataType::Float, L"x"); }

Numbers Outcome(const FunctionPtr& model) {
    Values arguments, outputs = {{model->Output(), nullptr}};
    for (const Variable& argument : model->Arguments())
        arguments[argument] = Value::CreateSequence({2}, std::vector<float>{1, 2, 3, 4, 5, 6}, Cpu());
    model->Evaluate(arguments, outputs, Cpu());
    return NumbersOf(outputs.begin()->second);
}

FunctionPtr FeedForward() {
    const FunctionPtr product = Times(Weights(L"W", {2, 2}, {1, 2, 3, 4}), Pairs());
    return ReLU(Plus(product, Weights(L"b", {2}, {-8, 0.5})), L"y");
}

FunctionPtr Decay(const Variable& operand) {
    const Variable previous = PlaceholderVariable(operand.Shape(), operand.DynamicAxes());
    const FunctionPtr state = Plus(operand, ElementTimes(Weights(L"rate", {}, {0.5}), previous), L"h");
    return state->ReplacePlaceholders({{previous, PastValue(state)}});
}

FunctionPtr Recurrent() { return Sequence::Slice(Decay(Pairs()), 1, 0); }

FunctionPtr Blocks() {
    const Variable x = Pairs(), top = PlaceholderVariable(), bottom = PlaceholderVariable();
    const Variable inner = PlaceholderVariable({2}, x.DynamicAxes());
    const FunctionPtr decayed = AsBlock(Decay(inner), {{inner, top}}, L"Decay");
    return AsBlock(ElementDivide(decayed, bottom), {{top, x}, {bottom, x}}, L"Ratio", L"ratio");
}

std::string BytesOf(const FunctionPtr& model) {
    std::vector<unsigned char> bytes;
    model->Save(bytes);
    return {bytes.begin(), bytes.end()};
}

FunctionPtr FromBytes(const std::string& bytes) { return Function::Load(bytes.data(), bytes.size()); }

Dictionary& RecordWith(Dictionary& model, const wchar_t* list, const wchar_t* key, const DictionaryValue& value) {
    for (DictionaryValue& item : model[list].Value<std::vector<DictionaryValue>>())
        if (auto& record = item.Value<Dictionary>(); record.Contains(key) && record[key] == value) return record;
    throw std::logic_error("The model has no such record.");
}

std::string Folder::Read(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(path / name, std::ios::binary).rdbuf()).str();
}

std::wstring Folder::Write(const std::string& name, const std::string& bytes) const {
    std::ofstream(path / name, std::ios::binary) << bytes;
    return Path(name);
}

size_t Folder::FileCount() const { return std::distance(fs::directory_iterator(path), {}); }

}  // namespace CNTK::test
