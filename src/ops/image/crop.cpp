#include <algorithm>
#include <cmath>

#include "cntk/ops/convolution.h"
#include "ops/image/windows.h"

namespace CNTK {

using namespace ops;
using detail::OpContext;

namespace {

constexpr size_t kCroppedAxes = 2;
constexpr double kMaxOffset = 1 << 30;
// Each is traced anew for every crop above it. Segmentation networks have a handful.
constexpr size_t kMaxNestedCrops = 100;

// Takes a coordinate along one axis of a variable to the one that lines up with it in another.
struct Alignment {
    double scale = 1, shift = 0;

    Alignment Then(const Alignment& next) const { return {next.scale * scale, next.scale * shift + next.shift}; }
    Alignment Inverse() const { return {1 / scale, -shift / scale}; }
};

// From a window's position to its centre.
std::optional<Alignment> CentreOf(const Slides& slides, size_t axis) {
    if (axis >= slides.size()) return std::nullopt;
    const ir::Dim centre = FloorDivide(slides[axis].Span() - 1, 2) - slides[axis].Lower();
    if (!centre.IsConstant()) return std::nullopt;
    return Alignment{static_cast<double>(slides[axis].stride), static_cast<double>(centre.Constant())};
}

// Works out, from the graph, where along one axis a Crop starts.
class OffsetFinder {
public:
    OffsetFinder(const detail::FlatGraph& graph, size_t axis) : m_graph(graph), m_axis(axis) {}

    ir::Index Find(const OpContext& crop) {
        if (!crop.Has(L"offset")) FindEarlierOffsets(crop);
        return static_cast<ir::Index>(OffsetOf(crop));
    }

private:
    // Variables, nearest first, each with the way to it.
    struct Ancestry {
        std::vector<Variable> order;
        std::unordered_map<Variable, Alignment> ways;
    };

    static bool IsCrop(const Function& node) { return node.State().def != nullptr && node.OpName() == L"Crop"; }

    // A path may lead through other crops.
    void FindEarlierOffsets(const OpContext& crop) {
        for (const auto& group : m_graph.Beneath(crop.Operands()).groups) {
            for (Function* node : group.nodes)
                if (IsCrop(*node)) m_offsets[node] = OffsetOf(OpContext(*node));
            if (m_offsets.size() > kMaxNestedCrops)
                crop.Reject("offsets cannot be traced through more than {} other crops. Give them.", kMaxNestedCrops);
        }
    }

    double OffsetOf(const OpContext& crop) const {
        if (crop.Has(L"offset")) return static_cast<double>(crop.List<size_t>(L"offset")[m_axis]);
        const Ancestry own = AncestryOf(crop.Operand(0)), other = AncestryOf(crop.Operand(1));
        const auto [ownAnchor, otherAnchor] = Anchors(crop, own, other);
        const Alignment way = other.ways.at(otherAnchor).Then(own.ways.at(ownAnchor).Inverse());
        if (!(std::abs(way.scale - 1) < 1e-9))
            crop.Reject("{} and {} have different resolutions along axis {}.", Describe(crop.Operand(0)),
                        Describe(crop.Operand(1)), m_axis);
        const double offset = std::floor(way.shift + 1e-6);
        if (std::isnan(offset) || offset < 0 || offset > kMaxOffset)
            crop.Reject("along axis {}, {} begins outside {}.", m_axis, Describe(crop.Operand(1)),
                        Describe(crop.Operand(0)));
        return offset;
    }

    // An ancestor of each operand, such that the two line up.
    std::pair<Variable, Variable> Anchors(const OpContext& crop, const Ancestry& own, const Ancestry& other) const {
        if (crop.Operands().size() > 2) {
            const std::pair given(m_graph.Resolve(crop.Operand(2)), m_graph.Resolve(crop.Operand(3)));
            if (own.ways.contains(given.first) && other.ways.contains(given.second)) return given;
        }
        for (const Variable& ancestor : other.order)
            if (own.ways.contains(ancestor)) return {ancestor, ancestor};
        crop.Reject("nothing in the graph lines {} up with {}. Give the offsets.", Describe(crop.Operand(0)),
                    Describe(crop.Operand(1)));
    }

    Ancestry AncestryOf(const Variable& variable) const {
        Ancestry ancestry{{m_graph.Resolve(variable)}, {{m_graph.Resolve(variable), {}}}};
        for (size_t next = 0; next < ancestry.order.size(); ++next) {
            const Variable output = ancestry.order[next];
            Function* node = detail::ProducerOf(output);
            for (size_t i = 0; node != nullptr && i < node->State().operands.size(); ++i) {
                const Variable operand = m_graph.Resolve(node->State().operands[i]);
                const std::optional<Alignment> step = StepBack(OpContext(*node), output.Shape(), i);
                if (step && ancestry.ways.emplace(operand, ancestry.ways.at(output).Then(*step)).second)
                    ancestry.order.push_back(operand);
            }
        }
        return ancestry;
    }

    // From a node's output to one of its operands, if the two line up at all.
    std::optional<Alignment> StepBack(const OpContext& op, const NDShape& output, size_t operand) const {
        if (op.Node().State().def == nullptr) return std::nullopt;
        const std::wstring& name = op.Node().OpName();
        const auto inverse = [](std::optional<Alignment> way) { return way ? way->Inverse() : way; };
        if (name == L"Pooling") return CentreOf(PoolingSlides(op), m_axis);
        if (name == L"Unpooling" && operand == 0) return inverse(CentreOf(PoolingSlides(op), m_axis));
        if (name == L"Convolution") {
            const std::optional<Alignment> way = operand == 1 ? CentreOf(ConvolutionSlides(op), m_axis) : std::nullopt;
            return op.Get<bool>(L"transpose") ? inverse(way) : way;
        }
        if (name == L"Crop") {
            const auto offset = m_offsets.find(&op.Node());
            return operand == 0 && offset != m_offsets.end() ? std::optional(Alignment{1, offset->second})
                                                             : std::nullopt;
        }
        // Any other node that keeps the size is taken to work pixel by pixel.
        const NDShape& shape = op.Shape(operand);
        const bool keepsSize = m_axis < std::min(shape.Rank(), output.Rank()) && shape[m_axis] == output[m_axis];
        return keepsSize ? std::optional(Alignment()) : std::nullopt;
    }

    const detail::FlatGraph& m_graph;
    size_t m_axis;
    std::unordered_map<const Function*, double> m_offsets;
};

Shapes InferCrop(const InferContext& op) {
    if (op.Operands().size() == 3) op.Reject("it needs an ancestor of each operand, or of neither.");
    if (std::min(op.Rank(0), op.Rank(1)) < kCroppedAxes)
        op.Reject("{} and {} each need a width and a height.", Describe(op.Operand(0)), Describe(op.Operand(1)));
    const std::vector<size_t> offsets =
        op.Has(L"offset") ? op.List<size_t>(L"offset") : std::vector<size_t>(kCroppedAxes);
    if (offsets.size() != kCroppedAxes) op.Reject("it needs two offsets, but has {}.", offsets.size());
    NDShape shape = op.Shape(0);
    for (size_t axis = 0; axis < kCroppedAxes; ++axis) {
        const size_t size = op.Shape(1)[axis];
        if (static_cast<double>(offsets[axis]) > kMaxOffset ||
            (IsBound(size) && IsBound(shape[axis]) && offsets[axis] + size > shape[axis]))
            op.Reject("at offset {} along axis {}, {} does not fit into {}.", offsets[axis], axis,
                      Describe(op.Operand(1)), Describe(op.Operand(0)));
        shape[axis] = size;
    }
    return shape;
}

Lowered LowerCrop(LowerContext& op) {
    ir::Value x = op.Input(0);
    for (size_t axis = 0; axis < kCroppedAxes; ++axis) {
        const ir::Dim offset = OffsetFinder(op.Whole().graph, axis).Find(op), size = op.Raw(1).Dims()[axis];
        op.Program().Require(ir::Requirement::Kind::AtLeast, x[axis], offset + size,
                             fmt::format("the size of axis {} of the cropped image", axis));
        x = ir::Slice(x, axis, offset, size);
    }
    return x;
}

constexpr OpDef kCrop{
    .name = L"Crop",
    .fileCode = 84,
    .arity = {2, 4},
    .infer = InferCrop,
    .lower = LowerCrop,
    .dynamicAxes = [](const InferContext& op) { return op.Operand(0).DynamicAxes(); },
    .dataType = FirstOperandType,
};

}  // namespace

Family ops::CropOps() { return {&kCrop}; }

FunctionPtr Crop(const Variable& operand, const Variable& referent, size_t offsetX, size_t offsetY,
                 const std::wstring& name) {
    return Primitive(kCrop, {operand, referent}, Attributes(L"offset", ToList(std::vector{offsetX, offsetY})), name);
}

FunctionPtr Crop(const Variable& operand, const Variable& referent, const std::wstring& name) {
    return Primitive(kCrop, {operand, referent}, {}, name);
}

FunctionPtr Crop(const Variable& operand, const Variable& referent, const Variable& operandAncestor,
                 const Variable& referentAncestor, const std::wstring& name) {
    return Primitive(kCrop, {operand, referent, operandAncestor, referentAncestor}, {}, name);
}

}  // namespace CNTK
