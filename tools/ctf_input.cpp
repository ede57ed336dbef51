// From a file in CNTK's text format to minibatches. The library reads it, once told which streams it has.
#include <algorithm>
#include <filesystem>
#include <ranges>

#include "cntk/minibatch_source.h"
#include "csv.h"
#include "data/ctf/ctf_scanner.h"

namespace tool {

using namespace CNTK;

namespace {

/// By name, whether a stream is sparse.
using Streams = std::map<std::string, bool>;

// Every sequence must have each stream that is read, so one shows them all.
Streams StreamsIn(std::string_view sequence) {
    Streams streams;
    for (data::TakeThrough(sequence, '|'); !sequence.empty();) {
        std::string_view field = data::TakeThrough(sequence, '|');
        field = field.substr(0, field.find_first_of("\r\n"));
        const std::string_view name = field.substr(0, field.find_first_of(" \t")), values = field.substr(name.size());
        // Only a sparse sample can be empty.
        if (!name.starts_with('#'))
            streams.emplace(name, data::IsBlankText(values) || values.find(':') < values.size());
    }
    return streams;
}

std::string StreamFor(const Port& input, const Model& model, const Streams& streams, const EvalOptions& options) {
    std::string name = model.inputs.size() == 1 && streams.size() == 1 ? streams.begin()->first : input.label;
    for (const std::string& assignment : options.streams)
        if (const auto [label, stream] = SplitAssignment(assignment); &model.Input(label) == &input) name = stream;
    if (streams.contains(name)) return name;
    const auto names = std::views::keys(streams);
    Fail(
        "The first sequence of '{}' has no stream '{}', only {}. Pass --stream '{}=STREAM', or choose with --node an "
        "output that does "
        "without.",
        options.dataPath, name, Listed({names.begin(), names.end()}), input.label);
}

struct CtfSource {
    CtfSource(const std::string& path, const Streams& streams, const Model& model, const EvalOptions& options) {
        std::vector<StreamConfiguration> configurations;
        for (const Port& input : model.inputs) {
            const std::string name = StreamFor(input, model, streams, options);
            streamOf[input.variable] = Wide(name);
            if (std::ranges::count(configurations, Wide(name), &StreamConfiguration::m_streamName) == 0)
                configurations.emplace_back(Wide(name), input.variable.Shape()[0], streams.at(name));
        }
        MinibatchSourceConfig config({CTFDeserializer(Wide(path), configurations)}, false);
        config.deserializers[0][L"chunkSizeInBytes"] = size_t{1} << 20;
        config.maxSweeps = 1;
        source = CreateCompositeMinibatchSource(config);
    }

    /// Fills in the next values, and returns how many sequences they have.
    size_t Read(Minibatch& minibatch, size_t rows, const DeviceDescriptor& device) const {
        const auto& delivered = source->GetNextMinibatch(rows, device);
        for (const auto& [input, name] : streamOf)
            minibatch.values[input] = delivered.at(source->StreamInfo(name)).data;
        return delivered.begin()->second.numberOfSequences;
    }

    MinibatchSourcePtr source;
    std::unordered_map<Variable, std::wstring> streamOf;
};

}  // namespace

bool IsCtf(const DataFile& file) {
    const std::string_view text = file.Ahead();
    const size_t bar = text.find_first_not_of(" \t\r\n0123456789");
    if (bar == text.npos || text[bar] != '|') return false;
    // In `1|2|3` and `1 | 2` the bars separate numbers.
    const std::string_view name = text.substr(bar + 1, text.find_first_of(" \t\r\n|", bar + 1) - bar - 1);
    return !name.empty() && (bar == 0 || data::IsBlank(text[bar - 1]) || !NumberIn(name, false));
}

// A source does not tell its sequences' ids, so the scanner goes through the file beside it.
void ReadCtf(const std::string& path, const Model& model, const EvalOptions& options, const MinibatchVisitor& visit) {
    if (!std::filesystem::is_regular_file(path))
        Fail("'{}' is CTF, which cannot be read from a pipe. Save it to a file first.", path);
    const data::DataFile file(path);
    const bool hasIds = !data::LacksIds(file);
    std::optional<CtfSource> source;
    Minibatch minibatch{};
    size_t count = 0, awaited = 0;
    const auto add = [&](const data::SequenceEntry& entry, const data::TextExtent& extent, std::string_view text) {
        if (entry.length > 1 && !model.TakesSequences())
            Fail("{}: the sequence has {} rows, but the model takes single samples. Give each row its own id, or none.",
                 data::LocateLine(path, extent.line), entry.length);
        if (!source) source.emplace(path, StreamsIn(text), model, options);
        if (minibatch.ids.empty()) awaited = source->Read(minibatch, options.batchSize, model.device);
        minibatch.ids.push_back(std::to_string(hasIds ? entry.key : ++count));
        minibatch.rows += entry.length;
        minibatch.hasSequences = hasIds;
        minibatch.fractionDone = static_cast<double>(extent.end) / static_cast<double>(file.Size());
        if (minibatch.ids.size() == awaited) visit(std::exchange(minibatch, {}));
    };
    data::ScanCtf(file, data::WholeText(file), {.ignoresIds = !hasIds}, add);
    if (!source) Fail("'{}' has no data.", path);
}

}  // namespace tool
