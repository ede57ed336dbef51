// Applies a chain to vectors. Highway includes this once per instruction set, hence the unusual guard.
#if defined(CNTK_CHAIN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CNTK_CHAIN_INL_H
#undef CNTK_CHAIN_INL_H
#else
#define CNTK_CHAIN_INL_H
#endif

#include "backend/cpu/chain.h"
#include "backend/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace CNTK::backend::cpu::HWY_NAMESPACE {

/// `sums` is a tile of whole vectors, column by column, from that row and column of the result on. Only its first
/// `columns` need exist there.
template <Index Vectors, Index Columns, typename T>
HWY_INLINE void ApplyChain(const Chain<T>& chain, typename Simd<T>::Vector* sums, Index row, Index column,
                           Index columns = Columns) {
    using S = Simd<T>;
    using Vector = typename S::Vector;
    for (size_t number = 0; number < chain.count; ++number) {
        const Matrix<const T>& operand = chain.links[number].operand;
        const auto combine = [&](const auto& function) HWY_ATTR __attribute__((always_inline)) {
            const T* numbers = &operand(row, column);
#pragma GCC unroll 8
            for (Index j = 0; j < Columns; ++j, numbers += j < columns ? operand.columnStride : 0)
#pragma GCC unroll 4
                for (Index v = 0; v < Vectors; ++v)
                    sums[j * Vectors + v] = function(sums[j * Vectors + v], S::Load(numbers + v * S::kLanes));
        };
        if (chain.links[number].action == MapCode::Action::Add) {
            combine([](Vector x, Vector a) HWY_ATTR { return x + a; });
        } else if (chain.links[number].action == MapCode::Action::Multiply) {
            combine([](Vector x, Vector a) HWY_ATTR { return x * a; });
        } else {
            const Vector floor = S::Splat(*operand.data);
#pragma GCC unroll 24
            for (Index i = 0; i < Columns * Vectors; ++i) sums[i] = S::AtLeast(sums[i], floor);
        }
    }
}

}  // namespace CNTK::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
