#include "serialize/onnx/translation.h"

#include <algorithm>
#include <utility>

namespace CNTK::onnx {
namespace {

// `done` remembers the formulas: a deep model's sizes mention earlier ones many times over.
Dim Substitute(const Dim& size, const std::map<Dim, Dim>& replacements, std::map<Dim, Dim>& done) {
    if (const auto found = replacements.find(size); found != replacements.end()) return found->second;
    if (size.IsConstant() || size.AsSymbol()) return size;
    if (const auto found = done.find(size); found != done.end()) return found->second;

    using enum Dim::Formula::Kind;
    const Dim::Formula formula = size.Split();
    const Dim a = Substitute(formula.a, replacements, done), b = Substitute(formula.b, replacements, done);
    return done[size] = formula.kind == Sum        ? a + b
                        : formula.kind == Product  ? a * b
                        : formula.kind == Quotient ? FloorDivide(a, b)
                        : formula.kind == Max      ? Larger(a, b)
                        : formula.kind == Min      ? Smaller(a, b)
                                                   : ir::Stretch(a, b);
}

Dim Substitute(const Dim& size, const std::map<Dim, Dim>& replacements) {
    std::map<Dim, Dim> done;
    return Substitute(size, replacements, done);
}

}  // namespace

Type TypeOf(ir::Element element) {
    // In the order of Element.
    constexpr std::array kTypes = {Type::Float, Type::Double, Type::Int64, Type::Float16, Type::Int8,
                                   Type::Int16, Type::Int32,  Type::Int64, Type::UInt8,   Type::Bool};
    return kTypes.at(static_cast<size_t>(element));
}

// ---- Sizes ----

Dim Translation::Resolve(const Dim& size) const { return Substitute(size, m_aliases); }

Dim Translation::Unpadded(const Dim& size) const { return Resolve(Substitute(size, m_unpaddedRows)); }

Shape Translation::Resolve(Shape sizes) const {
    for (Dim& size : sizes) size = Resolve(size);
    return sizes;
}

// ---- Values ----

void Translation::Define(ir::ValueId value, const Tensor& x) {
    const ir::Type& type = program.TypeOf(value);
    Shape compact = x.shape;
    compact.resize(type.shape.size(), 1);
    m_tensors[value] = {Reshape(Cast(x, TypeOf(type.element)), compact), ShapeOf(value)};
}

Tensor Translation::Compact(ir::ValueId value) {
    const Tensor& x = m_tensors[value].value().compact;
    const bool entersLoop = m_loop != ir::kNone && program.Producer(value).origin.loop != m_loop;
    const bool hasRows = entersLoop && x.Rank() > 0 && program.TypeOf(value).shape.back() == LoopRows();
    return hasRows && x.shape.back() != 1 ? CurrentStep(x) : x;
}

Tensor Translation::AllRows(ir::ValueId value) const {
    const Defined& defined = m_tensors[value].value();
    return Expand(defined.compact, defined.shape);
}

// ---- Sequences ----

void Translation::DefineLayout(ir::ValueId layout, const Tensor& lengths, const Dim& steps) {
    const Shape& sizes = program.TypeOf(layout).shape;
    const Dim &rows = sizes[0], count = Resolve(sizes[2]);
    m_layouts.emplace(layout, Sequences{Reshape(lengths, {1, count}), steps, count});
    m_layoutOfRows[rows] = layout;
    Alias(rows, steps * count);
    Alias(sizes[1], steps);
    builder.Bind(m_unpaddedRows[rows] = program.NewSymbol(), Reduce("ReduceSum", Reshape(lengths, {count}), {0}));
}

Tensor Translation::Masked(const Tensor& x, size_t axis, const Dim& size, double fill) {
    const auto found = m_layoutOfRows.find(size);
    if (found == m_layoutOfRows.end()) return x;
    const Sequences& sequences = Layout(found->second);
    Tensor isValid = sequences.AsRows(sequences.IsValid());
    if (m_loop != ir::kNone) isValid = CurrentStep(isValid);
    return Where(Reshape(isValid, ir::Append(Shape(axis, 1), isValid[0])), x, fill);
}

// ---- Loops ----

void Translation::EnterLoop(size_t loop) {
    m_loop = loop;
    Alias(LoopRows(), Layout(program.loops[loop].layout).count);
    builder.OpenBody();
}

Tensor Translation::CurrentStep(const Tensor& x) {
    const Sequences& sequences = Layout(program.loops[m_loop].layout);
    const Tensor cells = sequences.AsCells(x);
    for (const auto& [known, step] : m_scanned)
        if (known.name == cells.name && known.type == cells.type && known.shape == cells.shape) return step;
    const Form step{x.type, ir::Append(ir::Leading(x.shape), sequences.count)};
    return m_scanned.emplace_back(cells, builder.Input(builder.UniqueName("step_of_" + x.name), step)).second;
}

Translation::Scanned Translation::LeaveLoop() {
    const Sequences& sequences = Layout(program.loops[m_loop].layout);
    Alias(LoopRows(), sequences.steps * sequences.count);
    m_loop = ir::kNone;
    return std::exchange(m_scanned, {});
}

// ---- An instruction ----

Context Context::Source(ir::ValueId value) const {
    const ir::Program& program = translation.program;
    const ir::Instruction* source = &program.Producer(value);
    while (source->Is<ir::ReshapeOp, ir::BroadcastOp, ir::ConvertOp>()) source = &program.Producer(source->operands[0]);
    return {translation, *source};
}

void Context::Reject(std::string_view reason) const {
    detail::Reject("{} has no ONNX form: {}.", translation.program.labels[instruction.origin.label], reason);
}

}  // namespace CNTK::onnx
