// Lattices, whose bytes are passed on unread.
#include <map>
#include <set>

#include "core/error.h"
#include "data/corpus/column_chunk.h"
#include "data/corpus/options.h"
#include "data/io/row_reader.h"
#include "data/speech/fields.h"
#include "data/speech/speech_corpora.h"
#include "data/speech/utterance_corpus.h"

namespace CNTK::data {
namespace {

class LatticeCorpus final : public UtteranceCorpus {
public:
    explicit LatticeCorpus(const SpeechStream& stream) {
        const DataFile index(detail::Utf8(TextOption(stream.options, L"latticeIndexFile")));
        Listing listing;
        RowReader rows(index, WholeText(index));
        while (const std::optional<Row> row = rows.Next())
            detail::WithContext([&] { ReadTable(ListedPath(WithoutOuterBlanks(row->text), index.Path()), listing); },
                                [&] { return LocateLine(index.Path(), row->extent.line); });
        if (m_lattices.empty()) detail::Fail("'{}' leads to no lattice.", index.Path());
        for (size_t i = 0; i < m_lattices.size(); ++i) {
            Lattice& lattice = m_lattices[i];
            lattice.end = *listing.bounds.at(*lattice.archive).upper_bound(lattice.begin);
            AddUtterance(listing.names[i], (lattice.end - lattice.begin + sizeof(float) - 1) / sizeof(float));
        }
        AddStream({.m_name = stream.name, .m_elementType = DataType::Float, .m_sampleLayout = {1}});
    }

private:
    struct Lattice {
        const std::string* table;
        size_t line;
        const std::string* archive;
        size_t begin, end;
    };
    /// Where a lattice ends is known only when all tables have been read.
    struct Listing {
        std::vector<std::string> names;
        std::map<std::string, std::set<size_t>> bounds;  ///< For each archive, its size and its lattices' offsets.
    };

    void ReadTable(const std::string& path, Listing& listing) {
        const DataFile table(path);
        const auto [kept, isNew] = m_tables.insert(path);
        if (!isNew) detail::Fail("'{}' is listed twice.", path);
        Lattice lattice{&*kept, 0, nullptr, 0, 0};
        RowReader rows(table, WholeText(table));
        while (const std::optional<Row> row = rows.Next()) {
            lattice.line = row->extent.line;
            detail::WithContext([&] { AddRow(Reference(row->text), lattice, listing); },
                                [&] { return LocateLine(path, lattice.line); });
        }
    }

    /// `lattice` comes with the archive of the row before.
    void AddRow(const Reference& row, Lattice& lattice, Listing& listing) {
        const std::optional offset = NumberIn<size_t>(row.place.value_or("?"));
        if (!row.name || !offset) detail::Fail("a row must have the form key=archive[offset].");
        if (!row.path.empty()) lattice.archive = &*m_archives.insert(ListedPath(row.path, *lattice.table)).first;
        if (!lattice.archive) detail::Fail("the first row must name its archive.");
        std::set<size_t>& bounds = listing.bounds[*lattice.archive];
        if (bounds.empty()) bounds.insert(DataFile(*lattice.archive).Size());
        if (*offset >= *bounds.rbegin())
            detail::Fail("the offset {} is outside '{}', which has {} bytes.", *offset, *lattice.archive,
                         *bounds.rbegin());
        lattice.begin = *offset;
        bounds.insert(*offset);
        listing.names.emplace_back(*row.name);
        m_lattices.push_back(lattice);
    }

    std::shared_ptr<const Chunk> Read(size_t first, std::vector<size_t> lengths) const override {
        std::vector<Column> columns = ColumnsFor(m_streams);
        for (size_t i = 0; i < lengths.size(); ++i) {
            const Lattice& lattice = m_lattices[first + i];
            std::string bytes = DataFile(*lattice.archive).Read(lattice.begin, lattice.end);
            bytes.resize(lengths[i] * sizeof(float));
            columns.front().AddDenseSamples(lengths[i], 1, bytes.data());
            columns.front().CloseSequence();
        }
        return MakeChunk(std::move(columns), std::move(lengths));
    }

    std::string LocateUtterance(size_t utterance) const override {
        return LocateLine(*m_lattices[utterance].table, m_lattices[utterance].line);
    }

    std::set<std::string> m_tables, m_archives;  ///< Their paths, to which the lattices point.
    std::vector<Lattice> m_lattices;
};

}  // namespace

std::unique_ptr<Corpus> OpenLattices(const Deserializer& options, const MinibatchSourceConfig&) {
    return std::make_unique<LatticeCorpus>(SpeechStream(options));
}

}  // namespace CNTK::data
