// MinibatchSource, and the built-in source that reads, shuffles and batches files.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "cntk/deserializers.h"
#include "cntk/device.h"
#include "cntk/minibatch.h"
#include "cntk/optional.h"
#include "cntk/settings.h"
#include "cntk/speech.h"

namespace CNTK {

/// Delivers data a minibatch at a time. One thread at a time may use a source.
class CNTK_API MinibatchSource : public ReferenceCount, public std::enable_shared_from_this<MinibatchSource> {
public:
    /// As a limit on samples or sweeps: none.
    static const size_t InfinitelyRepeat;
    /// As a limit on samples: one pass over the data.
    static const size_t FullDataSweep;
    /// How many chunks are shuffled together unless the configuration says otherwise.
    static const size_t DefaultRandomizationWindowInChunks;

    /// The streams that each minibatch has.
    virtual const std::unordered_set<StreamInformation>& StreamInfos() = 0;
    /// The stream of that name. Throws `std::runtime_error` unless there is exactly one.
    const StreamInformation& StreamInfo(const std::wstring& name);
    /// The stream with the variable's shape, type and format. Throws `std::runtime_error` unless there is exactly one.
    const StreamInformation& StreamInfo(const Variable& variable);

    /// The next whole sequences that fit in `samples` samples, and at least one. Empty once the data has run out.
    /// Where a stream has free dimensions, the minibatch also ends before a sequence of another shape.
    /// The next call replaces the map; the Values in it stay valid for as long as they are held.
    const std::unordered_map<StreamInformation, MinibatchData>& GetNextMinibatch(
        size_t samples, const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    /// The same, for sources that can count in sequences. The built-in source needs `sequences` to be 0.
    const std::unordered_map<StreamInformation, MinibatchData>& GetNextMinibatch(
        size_t sequences, size_t samples, const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice());
    /// The share that worker `rank` of `workers` has in the next minibatch. The size is that of all shares together.
    virtual const std::unordered_map<StreamInformation, MinibatchData>& GetNextMinibatch(
        size_t sequences, size_t samples, size_t workers, size_t rank,
        const DeviceDescriptor& device = DeviceDescriptor::UseDefaultDevice()) = 0;

    /// The source's position.
    virtual Dictionary GetCheckpointState() const;
    /// Goes to a position that a source with the same data and configuration gave.
    virtual void RestoreFromCheckpoint(const Dictionary& checkpoint);
    /// Whether the data never runs out.
    virtual bool IsInfinite();

protected:
    MinibatchSource() = default;
};

/// What the built-in source reads, and in which order.
struct CNTK_API MinibatchSourceConfig {
    /// Without `randomize`, both windows are 0.
    MinibatchSourceConfig(std::vector<Deserializer> files, bool randomize = true);

    /// No sequence starts at or after this many samples. Set at most one of the two limits.
    size_t maxSamples = MinibatchSource::InfinitelyRepeat;
    /// The number of passes over the data.
    size_t maxSweeps = MinibatchSource::InfinitelyRepeat;
    /// How many chunks are shuffled together, and so are in memory at once. Set at most one of the two windows; with
    /// neither, sequences come in the file's order.
    size_t randomizationWindowInChunks = MinibatchSource::DefaultRandomizationWindowInChunks;
    /// The window as a number of samples.
    size_t randomizationWindowInSamples = 0;
    /// The first sweep's seed. Each further sweep adds 1.
    size_t randomizationSeed = 0;
    /// From Warning on, the errors that are tolerated are reported on standard error.
    TraceLevel traceLevel = GetTraceLevel();
    /// Unless 0, sequences are delivered in pieces of at most this many steps.
    size_t truncationLength = 0;
    /// Makes each frame of speech data a sequence of one step. Any other data must be single samples already.
    /// It cannot be combined with truncation.
    bool isFrameModeEnabled = false;
    /// Whether chunks are read ahead on several threads, rather than on one. Unless set, only images are.
    /// If it is set to false, a DataDeserializer is not read ahead at all, but called on the source's own thread.
    Internal::Optional<bool> isMultithreaded;
    /// The first gives the order. The others add their streams to the sequences with the same ids, which they must
    /// not repeat. Files without ids must have equally many sequences.
    std::vector<Deserializer> deserializers;
    /// How many errors in a file are tolerated, unless its deserializer says so itself.
    size_t maxErrors = 0;
};

/// Makes the built-in source. Settings that contradict each other throw `std::logic_error`.
CNTK_API MinibatchSourcePtr CreateCompositeMinibatchSource(const MinibatchSourceConfig& configuration);

/// Makes the built-in source for one file in the CNTK text format.
CNTK_API MinibatchSourcePtr TextFormatMinibatchSource(
    const std::wstring& path, const std::vector<StreamConfiguration>& streams,
    size_t maxSamples = MinibatchSource::InfinitelyRepeat, bool randomize = true,
    size_t window = MinibatchSource::DefaultRandomizationWindowInChunks, bool windowInSamples = false);

/// Makes the built-in source for data in memory, which it copies. Each named Value is a stream, shaped
/// [sample x steps x sequences] as `Value::Create` and its kin make them. All have the same number of sequences.
CNTK_API MinibatchSourcePtr InMemoryMinibatchSource(const std::map<std::wstring, ValuePtr>& streams,
                                                    size_t maxSamples = MinibatchSource::InfinitelyRepeat,
                                                    bool randomize = true);
/// The same, with every setting. The configuration need not list files; if it does, the Values' sequences are joined
/// to theirs by position, as those of a file without ids are.
CNTK_API MinibatchSourcePtr InMemoryMinibatchSource(const std::map<std::wstring, ValuePtr>& streams,
                                                    const MinibatchSourceConfig& configuration);

/// Reads a finite source to its end. For each stream that is a key of `statistics`, gives the mean of every element
/// of a sample, and 1 over its standard deviation. Arrays that are there already are filled in place.
CNTK_API void ComputeInputPerDimMeansAndInvStdDevs(
    const MinibatchSourcePtr& source,
    std::unordered_map<StreamInformation, std::pair<NDArrayViewPtr, NDArrayViewPtr>>& statistics,
    const DeviceDescriptor& device = DeviceDescriptor::CPUDevice());

namespace Internal {

/// The configuration in the form that CNTK hands to its readers. The limits on samples and sweeps are not in it.
CNTK_API Dictionary ToDictionary(const MinibatchSourceConfig& configuration);

}  // namespace Internal
}  // namespace CNTK
