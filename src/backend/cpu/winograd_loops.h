// The transforms of Winograd's convolution, for the best instruction set that the processor has.
#pragma once

#include <array>

#include "backend/parallel.h"

namespace CNTK::backend::cpu {

/// A tile of pixels is represented by its values at 6 by 6 points, or at 4 by 4. In each resulting plane, convolution
/// is a product.
constexpr ir::Index kManyPoints = 6, kFewPoints = 4;

/// A tile in a channels-last image. Its pixels outside the image read as zero, and are not written.
struct ImageTile {
    float* image;
    ir::Index channels, width, height;
    ir::Index x, y;  ///< Of its first pixel.
};

/// One tile's channels in each plane. There is room for whole vectors.
struct Planes {
    float* first;
    ir::Index stride;
};

/// Each `to` and `from` pair are adjoint. They are indexed by the tile's side: 2 or 4 for outputs, 3 or 5 for
/// filters.
struct WinogradLoops {
    using Transform = void (*)(const ImageTile&, const Planes&);

    Transform inputToPlanes;
    std::array<Transform, kManyPoints> toPlanes, fromPlanes;
};

const WinogradLoops& BestWinogradLoops(ir::Index points);

}  // namespace CNTK::backend::cpu
