#include <cmath>
#include <map>

#include "core/error.h"
#include "data/speech/fields.h"
#include "data/speech/mlf.h"

namespace CNTK::data {
namespace {

constexpr std::string_view kMlfTitle = "#!MLF!#";

using ClassesByState = std::map<std::string, size_t, std::less<>>;

ClassesByState ReadStates(const std::string& path) {
    const DataFile file(path);
    ClassesByState classes;
    RowReader rows(file, WholeText(file));
    while (const std::optional<Row> row = rows.Next())
        if (!classes.emplace(WithoutOuterBlanks(row->text), classes.size()).second)
            detail::Fail("{}: the state {} is listed twice.", LocateLine(path, row->extent.line),
                         Quote(WithoutOuterBlanks(row->text)));
    if (classes.empty()) detail::Fail("'{}' lists no state.", path);
    return classes;
}

/// Takes a row's first two columns, and returns them as frames.
std::pair<double, double> TakeFrames(std::string_view& row) {
    constexpr double kTicksPerFrame = 100000;  // 10 ms, in HTK's units of 100 ns.
    const std::optional start = NumberIn<double>(TakeColumn(row));
    const std::optional end = NumberIn<double>(TakeColumn(row));
    if (!start || !end || !std::isfinite(*end - *start) || row.empty())
        detail::Fail("a row must begin with a start, an end and a state.");
    if (*end - *start >= kTicksPerFrame - 1)
        return {std::round(*start / kTicksPerFrame), std::round(*end / kTicksPerFrame)};
    if (*end < *start) detail::Fail("the row ends at {}, before its start at {}.", *end, *start);
    if (*end != std::round(*end)) detail::Fail("the end, {}, is neither a frame nor a time in units of 100 ns.", *end);
    return {*start, *end};
}

class TextFormat final : public MlfFormat {
public:
    TextFormat(const std::string& stateList, size_t classes)
        : m_stateList(stateList),
          m_states(stateList.empty() ? ClassesByState() : ReadStates(stateList)),
          m_classes(classes) {}

    TextExtent Body(const DataFile& file) const override {
        const TextExtent all = WholeText(file);
        RowReader rows(file, all);
        const std::optional<Row> first = rows.Next();
        if (!first || WithoutOuterBlanks(first->text) != kMlfTitle)
            detail::Fail("'{}' does not begin with {}.{}", file.Path(), kMlfTitle,
                         first && first->text.starts_with("MLF") ? " It is for HTKMLFBinaryDeserializer." : "");
        return all;
    }

    void Scan(const DataFile& file, const TextExtent& extent, Diagnostics& diagnostics,
              const Visitor& visit) const override {
        RowReader rows(file, extent);
        while (const std::optional<Row> row = rows.Next()) {
            std::string_view name = WithoutOuterBlanks(row->text);
            if (name == kMlfTitle) continue;  // Files that were concatenated have several.
            if (name.size() < 2 || !name.starts_with('"') || !name.ends_with('"'))
                diagnostics.Fatal(row->extent.line,
                                  fmt::format("{} is not an utterance's name in quotes.", Quote(name)));
            name = name.substr(1, name.size() - 2);
            if (name.starts_with("*/")) name.remove_prefix(2);
            Alignment alignment{std::string(WithoutExtension(name)), row->extent};
            if (ReadRows(rows, diagnostics, alignment)) visit(alignment);
        }
    }

private:
    /// Reads through the full stop, and returns whether all rows were sound.
    bool ReadRows(RowReader& rows, Diagnostics& diagnostics, Alignment& alignment) const {
        bool isSound = true;
        while (const std::optional<Row> row = rows.Next()) {
            const std::string_view text = WithoutOuterBlanks(row->text);
            alignment.extent.end = row->extent.end;
            if (text == ".") return isSound;
            if (text.starts_with('"')) break;
            try {
                if (isSound) AddRow(text, alignment);
            } catch (const std::runtime_error& error) {
                diagnostics.Error(row->extent.line, error.what());
                isSound = false;
            }
        }
        diagnostics.Fatal(alignment.extent.line, "the utterance does not end with a full stop on a line of its own.");
    }

    void AddRow(std::string_view row, Alignment& alignment) const {
        const auto [start, end] = TakeFrames(row);
        if (start == end) return;  // An aligner writes such rows for the pauses that it skipped.
        if (start != static_cast<double>(alignment.frames))
            detail::Fail("the row starts at frame {}, but the rows before it end at {}.", start, alignment.frames);
        const double frames = std::min(end - start, static_cast<double>(Alignment::kMaxFrames + 1));
        alignment.Append({ClassOf(row), static_cast<size_t>(frames)}, m_classes);
    }

    size_t ClassOf(std::string_view columns) const {
        const std::string_view state = TakeColumn(columns);
        if (m_states.empty()) {
            const std::optional label = NumberIn<size_t>(WithoutOuterBlanks(columns));
            if (!label) detail::Fail("without a state list, a row has four columns, and the last is the class.");
            return *label;
        }
        const auto found = m_states.find(state);
        if (found == m_states.end()) detail::Fail("the state {} is not in '{}'.", Quote(state), m_stateList);
        return found->second;
    }

    std::string m_stateList;
    ClassesByState m_states;
    size_t m_classes;
};

}  // namespace

std::unique_ptr<MlfFormat> TextMlf(const std::string& stateList, size_t classes) {
    return std::make_unique<TextFormat>(stateList, classes);
}

}  // namespace CNTK::data
