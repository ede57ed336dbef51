// From a file in CNTK's text format to minibatches. The library reads it, once told which streams it has.
#include <algorithm>
#include <ranges>

#include "cntk/minibatch_source.h"
#include "data_file.h"

namespace tool {

using namespace CNTK;

namespace {

/// By name, whether a stream is sparse.
using Streams = std::map<std::string, bool>;

constexpr const char* kBlanks = " \t\r\n";

// As in the library, the first row decides.
bool HasIds(std::string_view text) { return text[text.find_first_not_of(kBlanks)] != '|'; }

Streams StreamsIn(std::string_view text) {
    Streams streams;
    for (const auto range : std::views::split(text, '|') | std::views::drop(1)) {
        const std::string_view field(range.begin(), range.end());
        const size_t nameEnd = field.find_first_of(kBlanks);
        if (nameEnd == 0 || nameEnd == std::string::npos || field.starts_with('#')) continue;
        const std::string_view values = Trimmed(field.substr(nameEnd, field.find_first_of("\r\n") - nameEnd));
        // Only a sparse sample can be empty.
        streams.emplace(field.substr(0, nameEnd), values.empty() || values.find(':') != std::string::npos);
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
        "'{}' has no stream '{}', only {}. Pass --stream '{}=STREAM', or choose with --node an output that does "
        "without.",
        options.dataPath, name, Listed({names.begin(), names.end()}), input.label);
}

MinibatchSourcePtr OpenSource(const DataFile& file, const std::map<std::string, size_t>& dimensions,
                              const Streams& streams) {
    std::vector<StreamConfiguration> configurations;
    configurations.reserve(dimensions.size());
    for (const auto& [name, dimension] : dimensions)
        configurations.emplace_back(Wide(name), dimension, streams.at(name));
    MinibatchSourceConfig source({CTFDeserializer(Wide(file.Path()), configurations)}, false);
    source.deserializers[0][L"chunkSizeInBytes"] = size_t{1} << 20;
    source.maxSweeps = 1;
    return CreateCompositeMinibatchSource(source);
}

}  // namespace

bool IsCtf(const DataFile& file) {
    const std::string_view text = file.Ahead();
    const size_t bar = text.find_first_not_of(" \t\r\n0123456789");
    // In `1|2|3` the bars separate numbers.
    return bar < text.size() && text[bar] == '|' &&
           text.find_first_of("|\n", bar + 1) >= text.find_first_of(" \t", bar);
}

void ReadCtf(const DataFile& file, const Model& model, const EvalOptions& options, const MinibatchVisitor& visit) {
    if (file.IsPipe()) Fail("'{}' is CTF, which cannot be read from a pipe. Save it to a file first.", file.Path());
    const Streams streams = StreamsIn(file.Ahead());
    std::unordered_map<Variable, std::wstring> streamOf;
    std::map<std::string, size_t> dimensions;
    for (const Port& input : model.inputs) {
        const std::string name = StreamFor(input, model, streams, options);
        dimensions[name] = input.variable.Shape()[0];
        streamOf[input.variable] = Wide(name);
    }
    const MinibatchSourcePtr source = OpenSource(file, dimensions, streams);
    const double rowBytes =
        static_cast<double>(file.Ahead().size()) / static_cast<double>(1 + std::ranges::count(file.Ahead(), '\n'));

    for (size_t sequences = 0, rows = 0;;) {
        const auto& delivered = source->GetNextMinibatch(options.batchSize, model.device);
        if (delivered.empty()) return;
        Minibatch minibatch{.hasSequences = HasIds(file.Ahead()), .rows = 0};
        for (const auto& [input, name] : streamOf) {
            const MinibatchData& data = delivered.at(source->StreamInfo(name));
            minibatch.values[input] = data.data;
            minibatch.rows = std::max(minibatch.rows, data.numberOfSamples);
            while (minibatch.ids.size() < data.numberOfSequences) minibatch.ids.push_back(std::to_string(++sequences));
        }
        rows += minibatch.rows;
        minibatch.fractionDone = file.Fraction(static_cast<double>(rows) * rowBytes);
        visit(minibatch);
    }
}

}  // namespace tool
