#include "distributed/quantization.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/platform/floating_point.h"
#include "distributed/group.h"
#include "distributed/numbers.h"

namespace CNTK::distributed {
namespace {

// ---- One column. A message holds its Levels, and then each element's level, packed into bytes. ----

template <typename T>
struct Levels {
    T lowest, step;

    T operator[](std::uint32_t level) const { return lowest + step * static_cast<T>(level); }
};

/// The levels for a column, and the value at which the second begins. The others follow at equal steps.
template <typename T>
struct Scale {
    Levels<T> levels;
    T threshold;
};

template <typename T, typename Term>
T MeanOf(std::span<const T> column, const Term& term) {
    double sum = 0;
    for (const T value : column) sum += term(value);
    return static_cast<T>(sum / static_cast<double>(column.size()));
}

template <typename T>
Scale<T> MeansOfEachSign(std::span<const T> column) {
    double negatives = 0, others = 0;
    size_t negativeCount = 0;
    for (const T value : column) {
        negatives += std::min(value, T{0});
        others += std::max(value, T{0});
        negativeCount += value < 0;
    }
    const auto mean = [](double sum, size_t count) { return sum / static_cast<double>(std::max<size_t>(count, 1)); };
    const double low = mean(negatives, negativeCount), high = mean(others, column.size() - negativeCount);
    return {{static_cast<T>(low), static_cast<T>(high - low)}, 0};
}

template <typename T>
Scale<T> ScaleFor(std::span<const T> column, const Quantization& quantization) {
    if (quantization.bits > 1) {
        const T range = 4 * std::sqrt(MeanOf(column, [](double value) { return value * value; }));
        const T step = 2 * range / static_cast<T>((std::uint64_t{1} << quantization.bits) - 1);
        return {{-range + step / 2, step}, -range + step};
    }
    if (quantization.zeroThresholdFor1Bit) return MeansOfEachSign(column);
    const T mean = MeanOf(column, [](T value) { return value; });
    const T spread = MeanOf(column, [&](T value) { return std::abs(value - mean); });
    return {{mean - spread, 2 * spread}, mean};
}

template <typename T>
std::uint32_t LevelOf(T value, const Scale<T>& scale, size_t bits) {
    if (bits == 1) return value >= scale.threshold;
    const double level = std::floor((value - scale.threshold) / scale.levels.step) + 1;
    const auto highest = static_cast<double>((std::uint64_t{1} << bits) - 1);
    return level > 0 ? static_cast<std::uint32_t>(std::min(level, highest)) : 0;  // A column of zeros gives NaN.
}

/// Appends the rounded sum of a column and its residue to a message, and leaves the error in the residue.
template <typename T>
void Encode(std::span<const T> column, std::span<T> residue, const Quantization& quantization, std::string& message) {
    std::ranges::transform(residue, column, residue.begin(), std::plus());
    const Scale<T> scale = ScaleFor<T>(residue, quantization);
    message.append(reinterpret_cast<const char*>(&scale.levels), sizeof scale.levels);

    std::uint64_t waiting = 0;
    size_t waitingBits = 0;
    for (T& value : residue) {
        const std::uint32_t level = LevelOf(value, scale, quantization.bits);
        value -= scale.levels[level];
        waiting |= std::uint64_t{level} << waitingBits;
        for (waitingBits += quantization.bits; waitingBits >= 8; waitingBits -= 8, waiting >>= 8)
            message.push_back(static_cast<char>(waiting));
    }
    if (waitingBits > 0) message.push_back(static_cast<char>(waiting));
}

/// Adds the message's next column to `sums`, and moves past it.
template <typename T>
void DecodeInto(std::span<T> sums, size_t bits, const char*& message) {
    Levels<T> levels{};
    std::memcpy(&levels, std::exchange(message, message + sizeof levels), sizeof levels);

    std::uint64_t waiting = 0;
    size_t waitingBits = 0;
    for (T& sum : sums) {
        for (; waitingBits < bits; waitingBits += 8)
            waiting |= std::uint64_t{static_cast<unsigned char>(*message++)} << waitingBits;
        sum += levels[static_cast<std::uint32_t>(waiting & ((std::uint64_t{1} << bits) - 1))];
        waiting >>= bits;
        waitingBits -= bits;
    }
}

// ---- Stripes ----

/// The first stripes are one column longer than the others.
size_t FirstColumnOf(size_t stripe, size_t stripes, size_t columns) {
    return stripe * (columns / stripes) + std::min(stripe, columns % stripes);
}

template <typename T>
struct Column {
    std::span<T> values, residue;
    std::span<T> stripeResidue;  ///< Empty in the stripes of other workers.
};

/// Calls `visit(Column<T>)` for one stripe of every term.
template <typename Visit>
void ForEachColumn(const std::vector<QuantizedTerm>& terms, size_t stripe, const Transport& transport,
                   const Visit& visit) {
    for (const QuantizedTerm& term : terms) {
        const size_t rows = term.values->State().Rows(), columns = term.values->State().Columns();
        if (rows == 0) continue;
        const size_t first = FirstColumnOf(stripe, transport.Size(), columns);
        const size_t end = FirstColumnOf(stripe + 1, transport.Size(), columns);
        const size_t ownRows = stripe == transport.Rank() ? rows : 0;
        WithSummedType(term.values->GetDataType(), [&]<typename T>(T) {
            const std::span<T> values = Elements<T>(*term.values), residue = Elements<T>(*term.residue);
            const std::span<T> stripeResidue = Elements<T>(*term.stripeResidue);
            for (size_t column = first; column < end; ++column)
                visit(Column<T>{values.subspan(column * rows, rows), residue.subspan(column * rows, rows),
                                stripeResidue.subspan((column - first) * ownRows, ownRows)});
        });
    }
}

}  // namespace

NDShape StripeShape(const NDArrayView& array, size_t worker, size_t workers) {
    const size_t columns = array.State().Columns();
    return {array.State().Rows(),
            FirstColumnOf(worker + 1, workers, columns) - FirstColumnOf(worker, workers, columns)};
}

void SumQuantized(Transport& transport, const std::vector<QuantizedTerm>& terms, const Quantization& quantization) {
    const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
    const size_t own = transport.Rank(), workers = transport.Size();
    // Encoding a stripe empties it, ready for the sums to be added.
    const auto encode = [&](size_t stripe, bool isSum) {
        std::string message;
        ForEachColumn(terms, stripe, transport, [&]<typename T>(const Column<T>& column) {
            Encode<T>(column.values, isSum ? column.stripeResidue : column.residue, quantization, message);
            std::ranges::fill(column.values, T{0});
        });
        return message;
    };
    const auto add = [&](size_t stripe, const std::string& message) {
        const char* next = message.data();
        if (message.empty()) return;
        ForEachColumn(terms, stripe, transport,
                      [&](const auto& column) { DecodeInto(column.values, quantization.bits, next); });
    };

    std::vector<std::string> stripes(workers);
    for (size_t stripe = 0; stripe < workers; ++stripe)
        if (stripe != own || quantization.quantizeOwnStripe) stripes[stripe] = encode(stripe, /*isSum=*/false);
    for (const std::string& message : transport.Exchange(std::vector<std::string_view>(stripes.begin(), stripes.end())))
        add(own, message);

    const std::vector<std::string> sums = Share(transport, encode(own, /*isSum=*/true));
    for (size_t stripe = 0; stripe < workers; ++stripe) add(stripe, sums[stripe]);
}

}  // namespace CNTK::distributed
