// Device code for gathers, scatters and random numbers.

namespace CNTK::backend::cuda {

template <typename T>
T& At(const View<3>& view, Long row, Long column = 0, Long item = 0) {
    return static_cast<T*>(view.data)[row * view.strides[0] + column * view.strides[1] + item * view.strides[2]];
}

template <typename T>
void Gather(const GatherArguments& a, Long thread) {
    const Long row = thread % a.width, column = thread / a.width % a.perItem, item = thread / a.width / a.perItem;
    const Long index = At<Long>(a.indices, column, item);
    At<T>(a.result, row, column, item) = index < 0 ? At<T>(a.fill, row, column, item) : At<T>(a.source, row, index);
}

/// The result holds the base already. Columns that are overwritten must be distinct.
template <typename T>
void Scatter(const ScatterArguments& a, Long thread) {
    const Long row = thread % a.width, entry = thread / a.width;
    const Long target = At<Long>(a.to, entry), origin = At<Long>(a.from, entry);
    if (target < 0 || target >= a.columns || origin < 0) return;
    const T term = At<T>(a.weights, entry) * At<T>(a.source, row, origin);
    if (a.overwrites)
        At<T>(a.result, row, target) = term;
    else
        atomicAdd(&At<T>(a.result, row, target), term);
}

/// The reference kernel's stream, bit for bit.
template <typename T>
void Random(const RandomArguments& a, Long thread) {
    using Word = unsigned long long;
    constexpr Word kGoldenRatio = 0x9e3779b97f4a7c15;
    const auto mix = [](Word word) {
        word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
        word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
        return word ^ (word >> 31);
    };
    const Word* key = static_cast<const Word*>(a.key);
    const Word bits = mix(mix(key[0] + kGoldenRatio) + (key[1] + thread) * kGoldenRatio) >> 41;
    static_cast<T*>(a.result)[thread] = (static_cast<T>(bits) + T{0.5}) * T{0x1p-23};
}

}  // namespace CNTK::backend::cuda
