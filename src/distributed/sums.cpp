#include "distributed/sums.h"

#include <algorithm>
#include <cstring>

#include "core/platform/floating_point.h"
#include "distributed/group.h"
#include "distributed/numbers.h"

namespace CNTK::distributed {

using namespace detail;

namespace {

/// Above this, copying an array into a pack and back costs more than a message of its own.
constexpr size_t kLargestWorthPacking = 1 << 20;

/// Elements in host memory.
struct Run {
    DataType type;
    std::byte* data;
    size_t count;
};

template <typename T>
void SumRuns(Transport& transport, const std::vector<Run>& runs, size_t packBytes) {
    const DataType type = AsDataType<T>();
    std::vector<Run> packed;
    size_t total = 0;
    for (const Run& run : runs) {
        if (SummedAs(run.type) != type) continue;
        if (run.type == type && run.count * sizeof(T) >= std::min(packBytes, kLargestWorthPacking)) {
            transport.Sum(std::span(reinterpret_cast<T*>(run.data), run.count));
        } else if (run.count > 0) {
            packed.push_back(run);
            total += run.count;
        }
    }

    std::vector<T> pack(total);
    for (T* place = pack.data(); const Run& run : packed)
        ConvertElements(run.type, run.data, type, std::exchange(place, place + run.count), run.count);
    transport.Sum(pack);
    for (const T* place = pack.data(); const Run& run : packed)
        ConvertElements(type, std::exchange(place, place + run.count), run.type, run.data, run.count);
}

void Sum(Transport& transport, const std::vector<Run>& runs, size_t packBytes) {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    SumRuns<float>(transport, runs, packBytes);
    SumRuns<double>(transport, runs, packBytes);
}

/// For each array, the columns that any worker has, rising.
std::vector<std::vector<SparseIndexType>> ColumnsOfAnyWorker(Transport& transport,
                                                             const std::vector<NDArrayViewPtr>& arrays) {
    struct Column {
        SparseIndexType array, index;
    };
    std::vector<Column> mine;
    for (SparseIndexType array = 0; array < std::ssize(arrays); ++array)
        for (const SparseIndexType index : arrays[array]->State().storage->sparse.perEntry)
            mine.push_back({array, index});

    std::vector<std::vector<SparseIndexType>> columns(arrays.size());
    for (const std::string& message :
         Share(transport, {reinterpret_cast<const char*>(mine.data()), mine.size() * sizeof(Column)})) {
        for (size_t at = 0; at < message.size(); at += sizeof(Column)) {
            Column column{};
            std::memcpy(&column, &message[at], sizeof column);
            columns[column.array].push_back(column.index);
        }
    }
    for (std::vector<SparseIndexType>& list : columns) {
        std::ranges::sort(list);
        list.erase(std::unique(list.begin(), list.end()), list.end());
    }
    return columns;
}

/// Gives an array these columns, among which are its own. The new ones are zero.
Run Widen(const ArrayState& array, std::vector<SparseIndexType> columns) {
    SparseEntries& entries = array.Writable().sparse;
    const size_t bytes = array.Rows() * DataTypeSize(array.type);
    std::vector<std::byte> values(columns.size() * bytes);
    for (SparseIndexType block = 0; block < std::ssize(columns); ++block) {
        const SparseIndexType old = std::exchange(entries.perColumn[columns[block]], block);
        if (old >= 0) std::copy_n(entries.values.data() + old * bytes, bytes, values.data() + block * bytes);
    }
    entries.values = std::move(values);
    entries.perEntry = std::move(columns);
    return {array.type, entries.values.data(), entries.perEntry.size() * array.Rows()};
}

}  // namespace

void SumDense(Transport& transport, const std::vector<NDArrayViewPtr>& arrays, size_t packBytes) {
    std::vector<Run> runs(arrays.size());
    std::ranges::transform(arrays, runs.begin(), [](const NDArrayViewPtr& array) {
        return Run{array->GetDataType(), array->State().WritableDense(), array->Shape().TotalSize()};
    });
    Sum(transport, runs, packBytes);
}

void SumSparse(Transport& transport, const std::vector<NDArrayViewPtr>& arrays, size_t packBytes) {
    std::vector<std::vector<SparseIndexType>> columns = ColumnsOfAnyWorker(transport, arrays);
    std::vector<Run> runs(arrays.size());
    for (size_t i = 0; i < arrays.size(); ++i) runs[i] = Widen(arrays[i]->State(), std::move(columns[i]));
    Sum(transport, runs, packBytes);
}

}  // namespace CNTK::distributed
