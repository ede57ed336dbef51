// The steps that turn a decoded image into a sample.
#pragma once

#include <functional>

#include "cntk/deserializers.h"
#include "core/random_stream.h"
#include "data/image/image.h"

namespace CNTK::data {

/// The corners and the centre, and then their mirror images.
constexpr size_t kViews = 10;

/// What makes one delivery of an image differ from another.
struct Variation {
    detail::RandomStream random;
    size_t view;

    double Between(double low, double high) { return low + (high - low) * random.Uniform(); }
};

/// Any number of threads may call one.
using Transform = std::function<Image(Image, Variation&)>;

/// Each checks its options, and throws `std::invalid_argument` with the key that is wrong.
Transform MakeCrop(const ImageTransform& options);
Transform MakeScale(const ImageTransform& options);
Transform MakeMean(const ImageTransform& options);
Transform MakeColor(const ImageTransform& options);
Transform MakeIntensity(const ImageTransform& options);
Transform MakeCast(const ImageTransform& options);

}  // namespace CNTK::data
