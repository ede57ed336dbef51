// Device code for maps and conversions.
//
// In all the files of this folder, a thread never waits for another, and no two threads write one element except by
// atomicAdd. They include nothing: the build joins them after arguments.h.

// The formulas of ir/scalar.cpp name std::exp and the like, which CUDA declares in the global namespace.
#define std

namespace CNTK::backend::cuda {

struct float16 {
#ifdef __CUDACC_RTC__
    unsigned short bits;

    explicit float16(float number) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(number)); }
    operator float() const {
        float number;
        asm("cvt.f32.f16 %0, %1;" : "=f"(number) : "h"(bits));
        return number;
    }
#else
    _Float16 half;

    explicit float16(float number) : half(number) {}
    operator float() const { return half; }
#endif
};

/// A thread's element of each tensor.
template <int kTensors, int kAxes>
class Cell {
public:
    Cell(const ElementwiseArguments<kTensors, kAxes>& arguments, Long thread) : m_tensors(arguments.tensors) {
#pragma unroll
        for (int axis = 0; axis < kAxes; ++axis) {
            const Long rest = axis + 1 < arguments.rank ? thread / arguments.sizes[axis] : 0;
            m_position[axis] = thread - rest * arguments.sizes[axis];
            thread = rest;
        }
    }

    template <typename T>
    T& At(int tensor) const {
        Long offset = 0;
#pragma unroll
        for (int axis = 0; axis < kAxes; ++axis) offset += m_position[axis] * m_tensors[tensor].strides[axis];
        return static_cast<T*>(m_tensors[tensor].data)[offset];
    }

private:
    const View<kAxes>* m_tensors;
    Long m_position[kAxes];
};

inline double Saturated(double number, double largest) {
    if (number != number) return 0;
    return number < -largest - 1 ? -largest - 1 : (number > largest ? largest : number);
}

template <typename T>
void Assign(T& to, double number) {
    to = static_cast<T>(number);
}
inline void Assign(Long& to, double number) { to = std::abs(number) < 0x1p62 ? static_cast<Long>(number) : -1; }
inline void Assign(short& to, double number) { to = static_cast<short>(Saturated(number, 32767)); }
inline void Assign(signed char& to, double number) { to = static_cast<signed char>(Saturated(number, 127)); }

}  // namespace CNTK::backend::cuda
