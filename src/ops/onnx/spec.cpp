#include "ops/onnx/spec.h"

#include <algorithm>

#include "graph/op_def.h"

namespace CNTK::imported {

using detail::FromList;
using detail::ToList;

Dictionary Spec::Stored() const {
    return detail::Attributes(L"op", op, L"opset", opset, L"inputs", ToList(inputs), L"outputs", ToList(outputs),
                              L"attributes", attributes, L"captures", captures);
}

Spec Spec::From(const Dictionary& stored) {
    Spec spec{stored[L"op"].Value<std::wstring>(),       stored[L"opset"].Value<size_t>(),
              FromList<std::wstring>(stored[L"inputs"]), FromList<std::wstring>(stored[L"outputs"]),
              stored[L"attributes"].Value<Dictionary>(), stored[L"captures"].Value<size_t>()};
    if (spec.captures > spec.inputs.size()) detail::Reject("it captures more values than it has inputs.");
    return spec;
}

Dictionary Body::Stored() const {
    std::vector<Dictionary> list(nodes.size());
    std::ranges::transform(nodes, list.begin(), &Spec::Stored);
    return detail::Attributes(L"inputs", ToList(inputs), L"outputs", ToList(outputs), L"nodes", ToList(list));
}

Body Body::From(const Dictionary& stored) {
    Body body{FromList<std::wstring>(stored[L"inputs"]), FromList<std::wstring>(stored[L"outputs"])};
    for (const DictionaryValue& node : stored[L"nodes"].Value<std::vector<DictionaryValue>>())
        body.nodes.push_back(Spec::From(node.Value<Dictionary>()));
    return body;
}

DataType TypeOfCode(std::int64_t code) {
    using enum DataType;
    constexpr DataType kTypes[] = {Unknown, Float, UInt8,   Int8, Unknown, Int16,
                                   Int32,   Int64, Unknown, Bool, Float16, Double};
    if (code < 0 || code >= std::ssize(kTypes) || kTypes[code] == Unknown)
        detail::Reject(
            "its element type, ONNX's number {}, is not supported. Those that are: float, double, float16, the "
            "signed integers, uint8 and bool.",
            code);
    return kTypes[code];
}

}  // namespace CNTK::imported
