#include "data/reading.h"

#include <fstream>
#include <iomanip>
#include <sstream>

namespace CNTK::test {

std::wstring Reading::Write(const std::string& name, const std::string& bytes) const {
    std::ofstream(m_folder.path / name, std::ios::binary) << bytes;
    const std::u32string path = (m_folder.path / name).u32string();
    return {path.begin(), path.end()};
}

Deserializer Reading::File(const std::string& text, const Streams& streams) {
    return CTFDeserializer(Write(std::to_string(++m_files) + ".ctf", text), streams);
}

Deserializer Reading::Counting(const Sizes& lengths, const std::string& stream) {
    std::ostringstream text;
    text << std::setfill('0');
    for (size_t id = 0, number = 0; id < lengths.size(); ++id)
        for (size_t step = 0; step < lengths[id]; ++step)
            text << std::setw(5) << id << " |" << stream << ' ' << std::setw(6) << number++ << '\n';
    return File(text.str(), {{std::wstring(stream.begin(), stream.end()), 1}});
}

MinibatchSourceConfig InOrder(const std::vector<Deserializer>& files, size_t sweeps) {
    MinibatchSourceConfig config(files, false);
    config.maxSweeps = sweeps;
    config.traceLevel = TraceLevel::Error;
    return config;
}

MinibatchSourcePtr Open(const Deserializer& file, size_t sweeps) {
    return CreateCompositeMinibatchSource(InOrder({file}, sweeps));
}

std::string Spell(const MinibatchData& minibatch) {
    const NDMaskPtr mask = minibatch.data->Mask();
    const Sequences sequences = SequencesOf(minibatch.data);
    std::ostringstream text;
    for (size_t i = 0; i < sequences.size(); ++i) {
        if (i > 0) text << " | ";
        if (mask && mask->DataBuffer()[i * mask->Shape()[0]] == MaskKind::Valid) text << '+';
        for (size_t k = 0; k < sequences[i].size(); ++k) text << (k > 0 ? " " : "") << sequences[i][k];
    }
    return text.str() + (minibatch.sweepEnd ? "." : "");
}

Texts Read(const MinibatchSourcePtr& source, const Sizes& sizes, const std::wstring& stream, size_t workers,
           size_t rank) {
    Texts texts;
    for (const size_t size : sizes) {
        const auto& minibatch = source->GetNextMinibatch(0, size, workers, rank, Cpu());
        texts.push_back(minibatch.empty() ? "end" : Spell(minibatch.at(source->StreamInfo(stream))));
    }
    return texts;
}

}  // namespace CNTK::test
