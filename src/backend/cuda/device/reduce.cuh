// Device code for reductions. Each takes the terms of one part, and the results of parts are again terms of it.

namespace CNTK::backend::cuda {

inline double Infinity() { return __longlong_as_double(0x7ff0000000000000); }

inline Long OffsetOf(const AxisList& axes, const Long* strides, Long position) {
    Long offset = 0, axis = 0;
    for (; axis + 1 < axes.rank; position /= axes.sizes[axis++]) offset += position % axes.sizes[axis] * strides[axis];
    return offset + position * strides[axis];
}

template <typename T>
class Part {
public:
    Part(const ReduceArguments& arguments, Long thread) : m_arguments(arguments) {
        const AxisList& kept = arguments.kept;
        const Long result = arguments.partsAreAdjacent ? thread / arguments.parts : thread % kept.count;
        m_first = arguments.partsAreAdjacent ? thread % arguments.parts : thread / kept.count;
        m_xOffset = OffsetOf(kept, kept.xStrides, result);
        m_yOffset = arguments.parts > 1 ? thread : OffsetOf(kept, kept.yStrides, result);
    }

    void Sum() const {
        double sum = 0;
        ForEachTerm([&](T term, Long) { sum += term; });
        Result() = static_cast<T>(sum);
    }

    void Product() const {
        double product = 1;
        ForEachTerm([&](T term, Long) { product *= term; });
        Result() = static_cast<T>(product);
    }

    void LogSumExp() const {
        const T peak = FirstExtreme(1).value, shift = std::abs(peak) == Infinity() ? 0 : peak;
        T sum = 0;
        ForEachTerm([&](T term, Long) { sum += std::exp(term - shift); });
        Result() = shift + std::log(sum);
    }

    void Max() const { Result() = FirstExtreme(1).value; }
    void Min() const { Result() = FirstExtreme(-1).value; }
    void ArgMax() const { WritePosition(FirstExtreme(1)); }
    void ArgMin() const { WritePosition(FirstExtreme(-1)); }

private:
    struct Extreme {
        T value;
        Long position;
    };

    T& Result() const { return static_cast<T*>(m_arguments.y)[m_yOffset]; }

    template <typename Visit>
    void ForEachTerm(const Visit& visit) const {
        const AxisList& reduced = m_arguments.reduced;
        for (Long i = m_first; i < reduced.count; i += m_arguments.parts) {
            const Long offset = m_xOffset + OffsetOf(reduced, reduced.xStrides, i);
            visit(static_cast<const T*>(m_arguments.x)[offset],
                  m_arguments.xPositions != nullptr ? m_arguments.xPositions[offset] : i);
        }
    }

    // A NaN beats every number.
    Extreme FirstExtreme(T sign) const {
        Extreme best{static_cast<T>(-sign * Infinity()), 0};
        ForEachTerm([&](T term, Long position) {
            const bool leads = term != term && (best.value == best.value || position < best.position);
            if (leads || sign * term > sign * best.value || (term == best.value && position < best.position))
                best = {term, position};
        });
        return best;
    }

    void WritePosition(const Extreme& extreme) const {
        Result() = m_arguments.yPositions != nullptr ? extreme.value : static_cast<T>(extreme.position);
        if (m_arguments.yPositions != nullptr) m_arguments.yPositions[m_yOffset] = extreme.position;
    }

    const ReduceArguments& m_arguments;
    Long m_first, m_xOffset, m_yOffset;
};

}  // namespace CNTK::backend::cuda
