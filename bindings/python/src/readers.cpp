// The built-in source, the descriptions of its files, and sources that are written in Python.
#include "bindings.h"
#include "user_deserializer.h"

namespace CNTK::python {
namespace {

using Minibatch = std::unordered_map<StreamInformation, MinibatchData>;
/// A stream's id, its Value, its numbers of sequences and samples, and whether it ends a sweep.
using Delivery = std::tuple<size_t, ValuePtr, size_t, size_t, bool>;

// A session reads every source through Python, which is where Ctrl-C is noticed.
class PythonSource final : public MinibatchSource {
public:
    explicit PythonSource(nb::handle self) : m_owner(self) {
        for (const StreamFields& fields : m_owner.Call<std::vector<StreamFields>>("_stream_fields"))
            m_streams.insert(StreamFrom(fields));
    }

    const std::unordered_set<StreamInformation>& StreamInfos() override { return m_streams; }

    const Minibatch& GetNextMinibatch(size_t /*sequences*/, size_t samples, size_t workers, size_t rank,
                                      const DeviceDescriptor& device) override {
        m_minibatch.clear();
        for (const auto& [id, value, sequenceCount, sampleCount, sweepEnd] :
             m_owner.Call<std::vector<Delivery>>("_next_for_session", samples, workers, rank, device))
            for (const StreamInformation& stream : m_streams)
                if (stream.m_id == id) m_minibatch[stream] = {value, sequenceCount, sampleCount, sweepEnd};
        return m_minibatch;
    }

    Dictionary GetCheckpointState() const override { return m_owner.Call<Dictionary>("_state_for_session"); }
    void RestoreFromCheckpoint(const Dictionary& state) override { m_owner.Call("_restore_for_session", state); }
    bool IsInfinite() override { return m_owner.Call<bool>("_is_infinite_for_session"); }

private:
    Owner m_owner;
    std::unordered_set<StreamInformation> m_streams;
    Minibatch m_minibatch;
};

std::vector<StreamFields> StreamsOf(MinibatchSource& source) {
    std::vector<StreamFields> streams;
    for (const StreamInformation& each : source.StreamInfos())
        streams.emplace_back(each.m_name, each.m_id, each.m_storageFormat, each.m_elementType, each.m_sampleLayout,
                             each.m_definesMbSize, each.m_isBinary);
    return streams;
}

std::vector<Delivery> Next(MinibatchSource& source, size_t samples, size_t workers, size_t rank,
                           const DeviceDescriptor& device) {
    std::vector<Delivery> deliveries;
    for (const auto& [stream, part] : source.GetNextMinibatch(0, samples, workers, rank, device))
        deliveries.emplace_back(stream.m_id, part.data, part.numberOfSequences, part.numberOfSamples, part.sweepEnd);
    return deliveries;
}

MinibatchSourceConfig ConfigFrom(nb::handle config) {
    const auto field = [&]<typename T>(const char* name, T& value) { value = nb::cast<T>(config.attr(name)); };
    MinibatchSourceConfig result({});
    field("deserializers", result.deserializers);
    field("max_samples", result.maxSamples);
    field("max_sweeps", result.maxSweeps);
    field("randomization_window_in_chunks", result.randomizationWindowInChunks);
    field("randomization_window_in_samples", result.randomizationWindowInSamples);
    field("randomization_seed", result.randomizationSeed);
    field("trace_level", result.traceLevel);
    field("truncation_length", result.truncationLength);
    field("is_frame_mode_enabled", result.isFrameModeEnabled);
    field("max_errors", result.maxErrors);
    if (const nb::object given = config.attr("is_multithreaded").attr("get")(); !given.is_none())
        result.isMultithreaded = nb::cast<bool>(given);
    return result;
}

Handle<MinibatchSourcePtr> NewSource(nb::handle config, const nb::list& inPython) {
    const MinibatchSourceConfig configuration = ConfigFrom(config);
    std::vector<DataDeserializerPtr> deserializers;
    for (const nb::handle each : inPython) deserializers.push_back(DeserializerInPython(each));
    return Handle(Unlocked([&] { return CreateCompositeMinibatchSource(configuration, deserializers); }));
}

template <typename Configuration, typename Fields>
std::vector<Configuration> MadeFrom(const std::vector<Fields>& streams) {
    std::vector<Configuration> made;
    made.reserve(streams.size());
    for (const Fields& fields : streams) made.push_back(std::make_from_tuple<Configuration>(fields));
    return made;
}

void BindFiles(nb::module_& module) {
    using Text = const std::wstring&;
    using Streams = const std::vector<std::tuple<std::wstring, size_t, bool, std::wstring, bool>>&;
    using Features =
        const std::vector<std::tuple<std::wstring, std::wstring, size_t, size_t, size_t, bool, bool, size_t>>&;
    using Range = std::pair<float, float>;
    module
        .def("ctf",
             [](Text path, Streams streams) { return CTFDeserializer(path, MadeFrom<StreamConfiguration>(streams)); })
        .def("cbf",
             [](Text path, Streams streams) { return CBFDeserializer(path, MadeFrom<StreamConfiguration>(streams)); })
        .def("htk", [](Features streams) { return HTKFeatureDeserializer(MadeFrom<HTKFeatureConfiguration>(streams)); })
        .def("mlf", HTKMLFDeserializer)
        .def("binary_mlf", HTKMLFBinaryDeserializer)
        .def("lattice", LatticeDeserializer)
        .def("images", ImageDeserializer)
        .def("base64_images", Base64ImageDeserializer)
        .def("crop", [](Text type, std::pair<int, int> size, Range side, Range area, Range aspect,
                        Text jitter) { return ReaderCrop(type.c_str(), size, side, area, aspect, jitter.c_str()); })
        .def("scale",
             [](int width, int height, int channels, Text interpolation, Text mode, int padding) {
                 return ReaderScale(width, height, channels, interpolation.c_str(), mode.c_str(), padding);
             })
        .def("mean", [](Text path) { return ReaderMean(path.c_str()); })
        .def("color", ReaderColor);
}

}  // namespace

StreamInformation StreamFrom(const StreamFields& fields) { return std::make_from_tuple<StreamInformation>(fields); }

MinibatchSourcePtr SourceInPython(nb::handle source) {
    return source.is_none() ? nullptr : std::make_shared<PythonSource>(source);
}

void BindReaders(nb::module_ module) {
    BindFiles(module);
    module.def("new_handle", NewSource)
        .def("to_dictionary", [](nb::handle config) { return Internal::ToDictionary(ConfigFrom(config)); })
        .def("streams", StreamsOf)
        .def("next", Next, kReleasesGil)
        .def("is_infinite", &MinibatchSource::IsInfinite)
        .def("state", &MinibatchSource::GetCheckpointState, kReleasesGil)
        .def("restore", [](MinibatchSource& source, const Dictionary& state) {
            Unlocked([&] { source.RestoreFromCheckpoint(state); });
        });
}

}  // namespace CNTK::python
