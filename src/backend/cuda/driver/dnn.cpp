// The calls of cuDNN.
#include <array>

#include "backend/cuda/driver/context.h"

namespace CNTK::backend::cuda {
namespace {

using Direction = ir::ConvolutionOp::Direction;

// Transforms can ask for more than the model itself, and are then not worth it.
constexpr size_t kMaxWorkspaceBytes = size_t{1} << 30;

template <typename Struct>
using Descriptor = std::unique_ptr<Struct, cudnnStatus_t (*)(Struct*)>;

template <typename Struct>
Descriptor<Struct> Create(cudnnStatus_t (*create)(Struct**), cudnnStatus_t (*destroy)(Struct*)) {
    Struct* descriptor = nullptr;
    Check(create(&descriptor));
    return {descriptor, destroy};
}

int RankOf(const std::vector<int>& sizes) { return static_cast<int>(sizes.size()); }

Descriptor<cudnnTensorStruct> DescribeImages(const std::vector<int>& sizes) {
    std::vector<int> strides(sizes.size(), 1);
    int stride = sizes[1];
    for (size_t axis = sizes.size() - 1; axis > 1; stride *= sizes[axis--]) strides[axis] = stride;
    strides[0] = stride;
    auto images = Create(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
    Check(cudnnSetTensorNdDescriptor(images.get(), CUDNN_DATA_FLOAT, RankOf(sizes), sizes.data(), strides.data()));
    return images;
}

Descriptor<cudnnFilterStruct> DescribeFilter(const std::vector<int>& sizes) {
    auto filter = Create(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
    Check(cudnnSetFilterNdDescriptor(filter.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, RankOf(sizes), sizes.data()));
    return filter;
}

Descriptor<cudnnConvolutionStruct> DescribeConvolution(const ConvolutionShape& shape) {
    auto convolution = Create(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
    Check(cudnnSetConvolutionNdDescriptor(convolution.get(), RankOf(shape.padding), shape.padding.data(),
                                          shape.strides.data(), shape.dilations.data(), CUDNN_CROSS_CORRELATION,
                                          CUDNN_DATA_FLOAT));
    Check(cudnnSetConvolutionGroupCount(convolution.get(), shape.groups));
    // cuDNN's default allows TF32.
    Check(cudnnSetConvolutionMathType(convolution.get(), shape.allowsTf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH));
    return convolution;
}

// Throws for any other failure.
bool IsSupported(cudnnStatus_t status) {
    if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
    Check(status);
    return true;
}

// The functions of the three passes have one form. Each takes the descriptors of its two operands, of the convolution,
// and of its result.
template <typename Performance, auto kRank, auto kMeasure, auto kConvolve, typename First, typename Second,
          typename Result>
class PassPlan final : public ConvolutionPlan {
public:
    PassPlan(Context& context, const ConvolutionShape& shape, First first, Second second, Result result)
        : m_context(context),
          m_direction(shape.direction),
          m_convolution(DescribeConvolution(shape)),
          m_first(std::move(first)),
          m_second(std::move(second)),
          m_result(std::move(result)) {}

    // Takes the first that works of the algorithms that cuDNN expects to be fastest.
    bool ChooseAlgorithm() {
        std::array<Performance, 16> ranked{};
        int count = 0;
        if (!IsSupported(kRank(m_context.dnn, m_first.get(), m_second.get(), m_convolution.get(), m_result.get(),
                               ranked.size(), &count, ranked.data())))
            return false;
        for (const Performance& candidate : std::span(ranked).first(count)) {
            m_algorithm = candidate.algo;
            if (candidate.status == CUDNN_STATUS_SUCCESS &&
                IsSupported(kMeasure(m_context.dnn, m_first.get(), m_second.get(), m_convolution.get(), m_result.get(),
                                     m_algorithm, &m_workspaceBytes)) &&
                m_workspaceBytes <= kMaxWorkspaceBytes)
                return true;
        }
        return false;
    }

    size_t WorkspaceBytes() const override { return m_workspaceBytes; }

    bool Run(void* x, void* w, void* y, void* workspace) const override {
        const auto [first, second, result] = m_direction == Direction::Forward ? std::array{x, w, y}
                                             : m_direction == Direction::Data  ? std::array{w, y, x}
                                                                               : std::array{x, y, w};
        const float alpha = 1, beta = 0;
        const Current current(m_context);
        const std::scoped_lock lock(m_context.handlesMutex);
        return IsSupported(kConvolve(m_context.dnn, &alpha, m_first.get(), first, m_second.get(), second,
                                     m_convolution.get(), m_algorithm, workspace, m_workspaceBytes, &beta,
                                     m_result.get(), result));
    }

private:
    Context& m_context;
    Direction m_direction;
    Descriptor<cudnnConvolutionStruct> m_convolution;
    First m_first;
    Second m_second;
    Result m_result;
    decltype(Performance::algo) m_algorithm{};
    size_t m_workspaceBytes = 0;
};

template <typename Performance, auto kRank, auto kMeasure, auto kConvolve, typename... Tensors>
std::unique_ptr<ConvolutionPlan> PlanPass(Context& context, const ConvolutionShape& shape, Tensors&... tensors) {
    auto plan = std::make_unique<PassPlan<Performance, kRank, kMeasure, kConvolve, Tensors...>>(context, shape,
                                                                                                std::move(tensors)...);
    return plan->ChooseAlgorithm() ? std::move(plan) : nullptr;
}

}  // namespace

std::unique_ptr<ConvolutionPlan> PlanWithDnn(Context& context, const ConvolutionShape& shape) {
    const Current current(context);
    const std::scoped_lock lock(context.handlesMutex);
    if (context.dnn == nullptr) {
        cudnnHandle_t dnn = nullptr;
        Check(cudnnCreate(&dnn));
        Check(cudnnSetStream(dnn, context.stream));
        context.dnn = dnn;
    }
    auto x = DescribeImages(shape.x), y = DescribeImages(shape.y);
    auto w = DescribeFilter(shape.w);
    if (shape.direction == Direction::Forward)
        return PlanPass<cudnnConvolutionFwdAlgoPerf_t, cudnnGetConvolutionForwardAlgorithm_v7,
                        cudnnGetConvolutionForwardWorkspaceSize, cudnnConvolutionForward>(context, shape, x, w, y);
    if (shape.direction == Direction::Data)
        return PlanPass<cudnnConvolutionBwdDataAlgoPerf_t, cudnnGetConvolutionBackwardDataAlgorithm_v7,
                        cudnnGetConvolutionBackwardDataWorkspaceSize, cudnnConvolutionBackwardData>(context, shape, w,
                                                                                                    y, x);
    return PlanPass<cudnnConvolutionBwdFilterAlgoPerf_t, cudnnGetConvolutionBackwardFilterAlgorithm_v7,
                    cudnnGetConvolutionBackwardFilterWorkspaceSize, cudnnConvolutionBackwardFilter>(context, shape, x,
                                                                                                    y, w);
}

}  // namespace CNTK::backend::cuda
