// The three sections of a file: nodes, their inputs, and the groups that say what the nodes are for.
#include "serialize/legacy/network.h"

#include <cwctype>
#include <istream>
#include <unordered_map>

#include "serialize/files.h"

namespace CNTK::legacy {

using detail::UnsupportedInput;
using detail::Utf8;

namespace {

constexpr size_t kLatestVersion = 31;

struct Group {
    const wchar_t* name;
    bool holdsResults;
};

constexpr Group kGroups[] = {{L"FeatureNodes", false},
                             {L"LabelNodes", false},
                             {L"CriterionNodes", true},
                             {L"CriteriaNodes", true},
                             {L"NodesReqMultiSeqHandling", false},
                             {L"EvalNodes", true},
                             {L"OutputNodes", true},
                             {L"PairNodes", false}};

std::wstring Folded(std::wstring name) {
    for (wchar_t& letter : name) letter = static_cast<wchar_t>(std::towlower(letter));
    return name;
}

class NetworkReader {
public:
    explicit NetworkReader(std::istream& stream) : m_in(stream) {}

    Network Read() {
        ReadVersion();
        const size_t count = m_in.Count();
        Section(L"NodeList", [&] {
            for (size_t i = 0; i < count; ++i) ReadNode();
        });
        m_network.inputs.resize(count);
        Section(L"Relation", [&] {
            for (size_t i = 0; i < count; ++i) ReadRelation();
        });
        Section(L"RootNodes", [&] {
            for (const Group& group : kGroups) ReadGroup(group);
        });
        m_in.Expect(L"ECN");
        return std::move(m_network);
    }

private:
    void Section(const std::wstring& name, const std::function<void()>& read) {
        m_in.Expect(L"B" + name);
        read();
        m_in.Expect(L"E" + name);
    }

    void ReadVersion() {
        if (!m_in.Accept(L"BCN")) Fail("it is not a CNTK model.");
        if (m_in.Sees(L"BVersion")) Section(L"Version", [&] { m_in.version = m_in.Get<size_t>(); });
        if (m_in.version > kLatestVersion)
            detail::Throw<UnsupportedInput>("it is in revision {} of the version 1 format, and the last is {}.",
                                            m_in.version, kLatestVersion);
        if (m_in.version < 7) m_in.elementType = m_in.TypeOfNextMatrix();
    }

    void ReadNode() {
        const std::wstring precision = m_in.version >= 7 ? m_in.String() : L"";
        if (m_in.version >= 7) m_in.elementType = precision == L"double" ? DataType::Double : DataType::Float;
        Node node{m_in.String(), m_in.String(), m_in.elementType};
        if (m_in.version >= 7 && precision != L"float" && precision != L"double")
            Fail("{} holds '{}', not float or double.", node.Description(), Utf8(precision));
        const NodeReader& read = ReaderFor(node.type, node.name);
        node.recipe = detail::WithContext([&] { return read(m_in); }, [&] { return node.Description(); });
        if (!m_indices.emplace(Folded(node.name), m_network.nodes.size()).second)
            Fail("two nodes are named '{}'.", Utf8(node.name));
        m_network.nodes.push_back(std::move(node));
    }

    size_t ReadReference() {
        const std::wstring name = m_in.String();
        const auto found = m_indices.find(Folded(name));
        if (found == m_indices.end()) Fail("it refers to a node '{}' that it does not have.", Utf8(name));
        return found->second;
    }

    std::vector<size_t> ReadReferences() {
        std::vector<size_t> nodes;
        for (size_t left = m_in.Count(); left > 0; --left) nodes.push_back(ReadReference());
        return nodes;
    }

    void ReadRelation() {
        const size_t node = ReadReference();
        m_network.inputs[node] = ReadReferences();
    }

    void ReadGroup(const Group& group) {
        if (!m_in.Accept(std::wstring(L"B") + group.name)) {
            // A file without labels still ends their group.
            m_in.Accept(std::wstring(L"E") + group.name);
            return;
        }
        const std::vector<size_t> members = ReadReferences();
        if (group.name == std::wstring_view(L"PairNodes") && !members.empty())
            Fail("it has pair nodes, which have no version 2 form.");
        for (const size_t member : members) m_network.nodes[member].isResult |= group.holdsResults;
        m_in.String();  // The end marker, which need not be spelt as the first was.
    }

    Reader m_in;
    Network m_network;
    std::unordered_map<std::wstring, size_t> m_indices;
};

}  // namespace

std::string Node::Description() const { return fmt::format("the {} node '{}'", Utf8(type), Utf8(name)); }

// No later model starts with this byte.
bool BeginsNetwork(std::istream& stream) { return stream.peek() == 'B'; }

Network ReadNetwork(std::istream& stream) { return NetworkReader(stream).Read(); }

}  // namespace CNTK::legacy
