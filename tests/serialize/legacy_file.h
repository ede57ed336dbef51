// Writes version 1 models, a node at a time.
#pragma once

#include <cstdint>
#include <sstream>

#include "CNTKLibrary.h"

namespace CNTK::test {

using U64 = std::uint64_t;

/// Numbers as they lie in memory, and texts as UTF-16 with a terminator.
struct Bytes {
    template <typename... Items>
    Bytes(const Items&... items) {
        (Append(items), ...);
    }

    template <typename T>
        requires std::is_arithmetic_v<T>
    void Append(T number) {
        data.append(reinterpret_cast<const char*>(&number), sizeof number);
    }
    void Append(const std::u16string& text) {
        for (const char16_t unit : text + u'\0') Append(unit);
    }
    void Append(const Bytes& more) { data += more.data; }
    void Append(const char16_t* text) { Append(std::u16string(text)); }

    std::string data;
};

inline Bytes ShapeBytes(const std::vector<int>& sizes) {
    Bytes bytes(static_cast<int>(sizes.size()));
    for (const int size : sizes) bytes.Append(size);
    return bytes;
}

template <typename T = float>
Bytes MatrixBytes(U64 rows, const std::vector<T>& numbers) {
    Bytes bytes('d', u"BMAT", U64{sizeof(T)}, u"", 0, rows, U64{numbers.size() / rows});
    for (const T number : numbers) bytes.Append(number);
    return {bytes, u"EMAT"};
}

class LegacyFile {
public:
    explicit LegacyFile(U64 version = 31) : m_version(version) {}

    LegacyFile& Node(const std::u16string& type, const std::u16string& name,
                     const std::vector<std::u16string>& inputs = {}, const Bytes& payload = {}) {
        if (m_version >= 7) m_nodes.Append(u"float");
        m_nodes.Append(Bytes(type, name, payload));
        m_relations.Append(Bytes(name, U64{inputs.size()}));
        for (const std::u16string& input : inputs) m_relations.Append(input);
        ++m_count;
        return *this;
    }
    LegacyFile& Input(const std::u16string& name, const std::vector<int>& shape) {
        Bytes payload(U64{0}, U64{0}, ShapeBytes(shape));
        if (m_version >= 8) payload.Append(Bytes(1, u""));
        if (m_version >= 10) payload.Append(0.0F);
        return Node(u"InputValue", name, {}, payload);
    }
    LegacyFile& Weights(const std::u16string& name, const std::vector<int>& shape, const std::vector<float>& numbers,
                        float learningRate = 1) {
        return Node(u"LearnableParameter", name, {}, {learningRate, ShapeBytes(shape), MatrixBytes(shape[0], numbers)});
    }
    LegacyFile& Output(const std::u16string& name) {
        m_groups = {u"BOutputNodes", U64{1}, name, u"EOutputNodes"};
        return *this;
    }

    std::string Contents() const {
        return Bytes(u"BCN", m_version == 1 ? Bytes() : Bytes(u"BVersion", m_version, u"EVersion"), m_count,
                     u"BNodeList", m_nodes, u"ENodeList", u"BRelation", m_relations, u"ERelation", u"BRootNodes",
                     u"ELabelNodes", m_groups, u"ERootNodes", u"ECN")
            .data;
    }
    FunctionPtr Load() const {
        std::istringstream stream(Contents());
        return Function::Load(stream);
    }

private:
    U64 m_version, m_count = 0;
    Bytes m_nodes, m_relations, m_groups;
};

}  // namespace CNTK::test
