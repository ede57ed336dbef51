// Dense, Embedding and the normalizations.
#include <cmath>

#include "cntk/ops/elementwise.h"
#include "cntk/ops/indexing.h"
#include "cntk/ops/linear.h"
#include "cntk/ops/normalization.h"
#include "cntk/ops/reductions.h"
#include "cntk/ops/shape.h"
#include "core/data_type.h"
#include "layers/block.h"

namespace CNTK::Layers {

using detail::Weights;

Layer Dense(size_t size, const DenseOptions& options) {
    detail::RequirePositive(L"Dense", "the size", size);
    return detail::BlockLayer(L"Dense", [=](Weights& weights, const Variable& x) {
        const DataType type = x.GetDataType();
        const FunctionPtr product =
            Times(weights.Learned(L"W", NDShape{size}.AppendShape(x.Shape()), type, options.init), x);
        return options.bias ? product + weights.Learned(L"b", {size}, type, ConstantInitializer()) : product;
    });
}

Layer Embedding(size_t size, const EmbeddingOptions& options) {
    detail::RequirePositive(L"Embedding", "the size", size);
    return detail::BlockLayer(L"Embedding", [=](Weights& weights, const Variable& x) {
        if (options.entries > 0) {
            const Variable ids = x.Shape() == NDShape{1} ? Variable(CNTK::Reshape(x, NDShape())) : x;
            const DataType type = detail::IsExact(x.GetDataType()) ? options.type : x.GetDataType();
            return GatherOp(ids, weights.Learned(L"E", {size, options.entries}, type, options.init));
        }
        if (x.Shape().IsScalar() || detail::IsExact(x.GetDataType()))
            detail::Reject(
                "the input must be one-hot. OneHotOp makes that of an index, or give the number of entries.");
        return Times(weights.Learned(L"E", {size, x.Shape()[0]}, x.GetDataType(), options.init), x);
    });
}

Layer BatchNorm(const BatchNormOptions& options) {
    return detail::BlockLayer(L"BatchNorm", [=](Weights& weights, const Variable& x) {
        const size_t rank = x.Shape().Rank();
        const NDShape shape = {rank == 0 ? 1 : x.Shape()[rank - 1]};
        const DataType type = x.GetDataType() == DataType::Double ? DataType::Double : DataType::Float;
        const Variable scale = weights.Learned(L"scale", shape, type, ConstantInitializer(1));
        const Variable bias = weights.Learned(L"bias", shape, type, ConstantInitializer(0));
        return BatchNormalization(x, scale, bias, weights.Stored(L"mean", shape, type, 0),
                                  weights.Stored(L"variance", shape, type, 1), weights.Stored(L"count", {}, type, 0),
                                  /*spatial=*/rank > 1, options.timeConstant, /*blendTimeConstant=*/0, options.epsilon,
                                  /*useCuDNNEngine=*/false);
    });
}

Layer LayerNorm(const LayerNormOptions& options) {
    if (!std::isgreaterequal(options.epsilon, 0))
        detail::Reject("LayerNorm: epsilon must be 0 or more, not {}.", options.epsilon);
    return detail::BlockLayer(L"LayerNorm", [=](Weights& weights, const Variable& x) {
        const Variable scale = weights.Learned(L"scale", x.Shape(), x.GetDataType(), ConstantInitializer(1));
        const Variable bias = weights.Learned(L"bias", x.Shape(), x.GetDataType(), ConstantInitializer(0));
        const Variable centred = x - ReduceMean(x, Axis::AllStaticAxes());
        const Variable variance = ReduceMean(Square(centred), Axis::AllStaticAxes());
        const Variable deviation = Sqrt(variance + Constant::Scalar(static_cast<float>(options.epsilon)));
        return ElementTimes(ElementDivide(centred, deviation), scale) + bias;
    });
}

}  // namespace CNTK::Layers
