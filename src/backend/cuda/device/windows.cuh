// Device code for pooling, and for the convolutions that cuDNN does not take. Images are channels-last. Each thread
// collects all that belongs to its element, so the results do not depend on the order of the threads.

namespace CNTK::backend::cuda {

/// The input position that a tap of an output's window reads, or -1 for padding.
inline Long InputOf(const WindowArguments& a, Long output, Long tap) {
    Long position = 0, step = 1;
    for (const WindowAxis* axis = a.axes; axis != a.axes + a.rank; ++axis) {
        const Long along = output % axis->output * axis->stride - axis->padding + tap % axis->window * axis->dilation;
        if (along < 0 || along >= axis->input) return -1;
        position += along * step;
        step *= axis->input;
        output /= axis->output;
        tap /= axis->window;
    }
    return position;
}

/// The output whose window reads an input with that tap, or -1 if there is none.
inline Long OutputOf(const WindowArguments& a, Long input, Long tap) {
    Long position = 0, step = 1;
    for (const WindowAxis* axis = a.axes; axis != a.axes + a.rank; ++axis) {
        const Long start = input % axis->input + axis->padding - tap % axis->window * axis->dilation;
        if (start < 0 || start % axis->stride != 0 || start / axis->stride >= axis->output) return -1;
        position += start / axis->stride * step;
        step *= axis->output;
        input /= axis->input;
        tap /= axis->window;
    }
    return position;
}

template <typename T>
class Windows {
public:
    Windows(const WindowArguments& arguments, Long thread) : m_a(arguments), m_thread(thread) {}

    void ConvolveForward() const {
        const auto [map, output, sample] = Place(m_a.maps, m_a.outputs);
        const Long first = map / MapsPerGroup() * ChannelsPerGroup();
        double sum = 0;
        for (Long tap = 0; tap < m_a.taps; ++tap)
            if (const Long input = InputOf(m_a, output, tap); input >= 0)
                for (Long i = 0; i < ChannelsPerGroup(); ++i) sum += X(first + i, input, sample) * W(tap, i, map);
        Write(sum);
    }

    void ConvolveData() const {
        const auto [channel, input, sample] = Place(m_a.channels, m_a.inputs);
        const Long first = channel / ChannelsPerGroup() * MapsPerGroup();
        double sum = 0;
        for (Long tap = 0; tap < m_a.taps; ++tap)
            if (const Long output = OutputOf(m_a, input, tap); output >= 0)
                for (Long map = first; map < first + MapsPerGroup(); ++map)
                    sum += Y(map, output, sample) * W(tap, channel % ChannelsPerGroup(), map);
        Write(sum);
    }

    void ConvolveFilter() const {
        const auto [tap, i, map] = Place(m_a.taps, ChannelsPerGroup());
        const Long channel = map / MapsPerGroup() * ChannelsPerGroup() + i;
        double sum = 0;
        for (Long output = 0; output < m_a.outputs; ++output)
            if (const Long input = InputOf(m_a, output, tap); input >= 0)
                for (Long sample = 0; sample < m_a.samples; ++sample)
                    sum += X(channel, input, sample) * Y(map, output, sample);
        Write(sum);
    }

    void MaxForward() const {
        const auto [channel, output, sample] = Place(m_a.channels, m_a.outputs);
        const Long best = FirstMaximum(channel, output, sample);
        Write(best < 0 ? -Infinity() : X(channel, best, sample));
    }

    void MaxBackward() const {
        Collect([&](Long channel, Long input, Long output, Long sample) -> T {
            return FirstMaximum(channel, output, sample) == input ? Y(channel, output, sample) : 0;
        });
    }

    void AverageForward(bool countsPadding) const {
        const auto [channel, output, sample] = Place(m_a.channels, m_a.outputs);
        double sum = 0;
        for (Long tap = 0; tap < m_a.taps; ++tap)
            if (const Long input = InputOf(m_a, output, tap); input >= 0) sum += X(channel, input, sample);
        Write(sum / Divisor(output, countsPadding));
    }

    void AverageBackward(bool countsPadding) const {
        Collect([&](Long channel, Long, Long output, Long sample) -> T {
            return Y(channel, output, sample) / Divisor(output, countsPadding);
        });
    }

private:
    struct Coordinates {
        Long first, second, third;
    };

    /// This thread's element of a result whose first two axes have these sizes.
    Coordinates Place(Long first, Long second) const {
        return {m_thread % first, m_thread / first % second, m_thread / first / second};
    }

    Long ChannelsPerGroup() const { return m_a.channels / m_a.groups; }
    Long MapsPerGroup() const { return m_a.maps / m_a.groups; }

    T X(Long channel, Long input, Long sample) const {
        return static_cast<const T*>(m_a.x)[channel + m_a.channels * (input + m_a.inputs * sample)];
    }
    T Y(Long map, Long output, Long sample) const {
        return static_cast<const T*>(m_a.y)[map + m_a.maps * (output + m_a.outputs * sample)];
    }
    T W(Long tap, Long channel, Long map) const {
        return static_cast<const T*>(m_a.w)[tap + m_a.taps * (channel + ChannelsPerGroup() * map)];
    }
    void Write(double number) const { static_cast<T*>(m_a.result)[m_thread] = static_cast<T>(number); }

    Long FirstMaximum(Long channel, Long output, Long sample) const {
        Long best = -1;
        for (Long tap = 0; tap < m_a.taps; ++tap) {
            const Long input = InputOf(m_a, output, tap);
            if (input < 0) continue;
            const T value = X(channel, input, sample);
            if (value != value) return input;
            if (best < 0 || value > X(channel, best, sample)) best = input;
        }
        return best;
    }

    T Divisor(Long output, bool countsPadding) const {
        Long count = 0;
        for (Long tap = 0; tap < m_a.taps; ++tap) count += countsPadding || InputOf(m_a, output, tap) >= 0;
        return static_cast<T>(count > 0 ? count : 1);
    }

    /// Adds up what each window that covers this thread's input hands back to it.
    template <typename Share>
    void Collect(const Share& share) const {
        const auto [channel, input, sample] = Place(m_a.channels, m_a.inputs);
        double sum = 0;
        for (Long tap = 0; tap < m_a.taps; ++tap)
            if (const Long output = OutputOf(m_a, input, tap); output >= 0)
                sum += share(channel, input, output, sample);
        Write(sum);
    }

    const WindowArguments& m_a;
    Long m_thread;
};

}  // namespace CNTK::backend::cuda
