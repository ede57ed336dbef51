#include "backend/cpu/onednn.h"

#include <omp.h>

#include <algorithm>
#include <numeric>
#include <oneapi/dnnl/dnnl.hpp>

namespace CNTK::backend::cpu {

using ir::Index;
using Pass = ir::ConvolutionOp::Pass;

namespace {

// A loop over ragged sequences meets one batch size per distinct length.
constexpr size_t kMaxPlans = 64;

using Description = dnnl::memory::desc;
using Dims = dnnl::memory::dims;

const dnnl::engine& Engine() {
    static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
    return kEngine;
}

// oneDNN sizes its team by OpenMP's setting, which belongs to the user.
class ThreadLimit {
public:
    explicit ThreadLimit(int threads) { omp_set_num_threads(threads); }
    ThreadLimit(const ThreadLimit&) = delete;
    ThreadLimit& operator=(const ThreadLimit&) = delete;
    ~ThreadLimit() { omp_set_num_threads(m_previous); }

private:
    int m_previous = omp_get_max_threads();
};

Index UpperPadding(const Geometry& geometry, size_t axis) {
    const Index reach = (geometry.output[axis] - 1) * geometry.strides[axis] +
                        (geometry.window[axis] - 1) * geometry.dilations[axis] + 1;
    return reach - geometry.padding[axis] - geometry.input[axis];
}

// oneDNN lists axes from the slowest.
Dims Listed(Dims outer, const std::vector<Index>& spatial) {
    outer.insert(outer.end(), spatial.rbegin(), spatial.rend());
    return outer;
}

Description Image(Index samples, Index channels, const std::vector<Index>& spatial) {
    using Tag = dnnl::memory::format_tag;
    return {Listed({samples, channels}, spatial), dnnl::memory::data_type::f32,
            std::array{Tag::nwc, Tag::nhwc, Tag::ndhwc}[spatial.size() - 1]};
}

Description Plain(const Dims& dims) {
    Dims strides(dims.size());
    std::exclusive_scan(dims.rbegin(), dims.rend(), strides.rbegin(), Index{1}, std::multiplies());
    return {dims, dnnl::memory::data_type::f32, strides};
}

struct Problem {
    Description x, anyWeights, y;
    Dims strides, dilations, lower, upper;

    template <typename Primitive, typename... Hint>
    typename Primitive::primitive_desc Describe(const Hint&... forward) const {
        // The default scratchpad is shared between threads.
        dnnl::primitive_attr attributes;
        attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
        const auto make = [&](auto... kind) -> typename Primitive::primitive_desc {
            constexpr auto kDirect = dnnl::algorithm::convolution_direct;
#if DNNL_VERSION_MAJOR >= 3
            return {Engine(), kind...,   kDirect, x,     anyWeights, y,
                    strides,  dilations, lower,   upper, forward..., attributes};
#else
            return {typename Primitive::desc(kind..., kDirect, x, anyWeights, y, strides, dilations, lower, upper),
                    attributes, Engine(), forward...};
#endif
        };
        if constexpr (sizeof...(forward) == 0)
            return make(dnnl::prop_kind::forward_training);
        else
            return make();
    }
};

}  // namespace

struct OneDnnConvolution::Plan {
    Geometry geometry;
    Index samples, channels, maps;
    int threads;

    dnnl::stream stream{Engine()};
    dnnl::primitive convolution, reorder;
    dnnl::memory x, y, plainWeights, weights, scratchpad;
    std::unordered_map<int, dnnl::memory> arguments;

    void Create(const ir::ConvolutionOp& op) {
        const Index groups = op.groups;
        const Dims weightDims =
            Listed(groups > 1 ? Dims{groups, maps / groups, channels / groups} : Dims{maps, channels}, geometry.window);
        Problem problem{Image(samples, channels, geometry.input),
                        {weightDims, dnnl::memory::data_type::f32, dnnl::memory::format_tag::any},
                        Image(samples, maps, geometry.output),
                        Listed({}, geometry.strides),
                        {},
                        Listed({}, geometry.padding)};
        for (size_t axis = geometry.input.size(); axis-- > 0;) {
            problem.dilations.push_back(geometry.dilations[axis] - 1);
            problem.upper.push_back(std::max<Index>(0, UpperPadding(geometry, axis)));
        }
        x = Unbound(problem.x);
        y = Unbound(problem.y);
        plainWeights = Unbound(Plain(weightDims));

        const auto forward = problem.Describe<dnnl::convolution_forward>();
        if (op.pass == Pass::Forward) {
            Adopt(forward, forward.weights_desc(), {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST});
        } else if (op.pass == Pass::Data) {
            const auto data = problem.Describe<dnnl::convolution_backward_data>(forward);
            Adopt(data, data.weights_desc(), {DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST});
        } else {
            const auto filter = problem.Describe<dnnl::convolution_backward_weights>(forward);
            Adopt(filter, filter.diff_weights_desc(), {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST});
        }
        reorder = op.pass == Pass::Filter ? dnnl::reorder(weights, plainWeights) : dnnl::reorder(plainWeights, weights);
    }

    static dnnl::memory Unbound(const Description& description) { return {description, Engine(), DNNL_MEMORY_NONE}; }

    void Adopt(const dnnl::primitive_desc& description, const Description& weightLayout, std::array<int, 3> roles) {
        convolution = dnnl::primitive(description);
        weights = Unbound(weightLayout);
        scratchpad = Unbound(description.scratchpad_desc());
        arguments = {{roles[0], x}, {roles[1], weights}, {roles[2], y}, {DNNL_ARG_SCRATCHPAD, scratchpad}};
    }
};

OneDnnConvolution::OneDnnConvolution(const ir::ConvolutionOp& op) : m_op(op) {}
OneDnnConvolution::~OneDnnConvolution() = default;

bool OneDnnConvolution::Supports(const Geometry& geometry) {
    for (size_t axis = 0; axis < geometry.input.size(); ++axis) {
        const Index extent = (geometry.window[axis] - 1) * geometry.dilations[axis] + 1,
                    upper = UpperPadding(geometry, axis);
        if (geometry.padding[axis] < 0 || upper <= -geometry.strides[axis] ||
            std::max(geometry.padding[axis], upper) >= extent)
            return false;
    }
    return !geometry.input.empty() && geometry.input.size() <= 3;
}

OneDnnConvolution::Plan& OneDnnConvolution::PlanFor(const Launch& launch, const Geometry& geometry) {
    const ConvolutionTensors tensors = ConvolutionTensors::Of(m_op, launch);
    auto found = std::ranges::find_if(m_plans, [&](const std::unique_ptr<Plan>& plan) {
        return plan->samples == tensors.Samples() && plan->threads == launch.threads && plan->geometry == geometry &&
               plan->channels == tensors.Channels() && plan->maps == tensors.Maps();
    });
    // Another plan may want the weights in another order.
    if (found != m_plans.begin() || m_plans.empty()) m_weightsVersion = detail::kVolatile;
    if (found == m_plans.end()) {
        std::unique_ptr<Plan> plan(
            new Plan{geometry, tensors.Samples(), tensors.Channels(), tensors.Maps(), launch.threads});
        plan->Create(m_op);
        if (m_plans.size() == kMaxPlans) m_plans.pop_back();
        found = m_plans.insert(m_plans.end(), std::move(plan));
    }
    std::rotate(m_plans.begin(), found, found + 1);
    return *m_plans.front();
}

void OneDnnConvolution::Run(const Launch& launch, const Geometry& geometry) {
    const ThreadLimit limit(launch.threads);
    Plan& plan = PlanFor(launch, geometry);
    const auto [x, w, y] = ConvolutionTensors::Of(m_op, launch);
    thread_local detail::Memory scratchpad;
    scratchpad.Reserve(plan.scratchpad.get_desc().get_size());
    m_weights.Reserve(plan.weights.get_desc().get_size());
    plan.scratchpad.set_data_handle(scratchpad.Data());
    plan.weights.set_data_handle(m_weights.Data());
    plan.plainWeights.set_data_handle(w.data);
    plan.x.set_data_handle(x.data);
    plan.y.set_data_handle(y.data);

    if (m_op.pass != Pass::Filter && (w.version == detail::kVolatile || w.version != m_weightsVersion)) {
        plan.reorder.execute(plan.stream, {{DNNL_ARG_FROM, plan.plainWeights}, {DNNL_ARG_TO, plan.weights}});
        m_weightsVersion = w.version;
    }
    plan.convolution.execute(plan.stream, plan.arguments);
    if (m_op.pass == Pass::Filter)
        plan.reorder.execute(plan.stream, {{DNNL_ARG_FROM, plan.weights}, {DNNL_ARG_TO, plan.plainWeights}});
    plan.stream.wait();
}

}  // namespace CNTK::backend::cpu
