// The program's first inputs are the weights and the state, and its first outputs are their new values.
#include "train/learners/update_program.h"

#include <array>
#include <numbers>

#include "core/data_type.h"
#include "runtime/execution.h"
#include "tensor/array_state.h"

namespace CNTK::train {
namespace {

ir::Value AddInput(ir::Program& program, ir::Type type, size_t& number) {
    number = program.inputs.size();
    return program.AddInput(std::move(type));
}

// A setting that is given per sample, for a gradient that may be a sum over many.
ir::Value PerSample(Update& update, double setting) {
    return update.Number([setting](const Iteration& iteration) { return setting * iteration.gradientSamples; });
}

ir::Value Clamp(const ir::Value& x, const ir::Value& limit) {
    return ir::Max(ir::Select(ir::Less(limit, x), limit, x), -limit);
}

ir::Value LimitLength(const ir::Value& x, const ir::Value& limit) {
    const ir::Value length = ir::Sqrt(ir::SumTo(x * x, {}));
    return x * ir::Select(ir::Less(limit, length), limit / length, 1);
}

// Neither of the two changes a zero, so a sparse gradient stays sparse.
void ScaleAndClip(Update& update, const AdditionalLearningOptions& options) {
    ir::Value& g = update.gradient;
    g = g * update.Number([](const Iteration& iteration) {
        return iteration.clipping * iteration.gradientSamples / iteration.samples;
    });
    if (std::isinf(options.gradientClippingThresholdPerSample)) return;
    const ir::Value limit = PerSample(update, options.gradientClippingThresholdPerSample);
    g = options.gradientClippingWithTruncation ? Clamp(g, limit) : LimitLength(g, limit);
}

void ApplyToColumns(Update& update, const UpdateRule::Formula& formula, const ir::Value& columns) {
    const std::vector<ir::Value> whole = update.arrays;
    for (ir::Value& array : update.arrays) array = ir::Gather(array, columns);
    formula(update);
    const ir::Value blocks = ir::Iota(columns.Owner(), columns[0]);
    const ir::Value ones = ir::Full(columns.Owner(), {update.gradient.GetElement(), columns.Dims()}, 1);
    for (size_t i = 0; i < whole.size(); ++i)
        update.arrays[i] =
            ir::Scatter(ir::ScatterOp::Kind::Overwrite, whole[i], update.arrays[i], columns, blocks, ones);
}

void ShrinkTowardZero(Update& update, double l1Weight) {
    const ir::Value distance = update.Number(
        [l1Weight](const Iteration& iteration) { return iteration.rate * l1Weight * iteration.gradientSamples; });
    update.Weights() = update.Weights() - Clamp(update.Weights(), distance);
}

}  // namespace

UpdateProgram::UpdateProgram(const UpdateRule& rule, const AdditionalLearningOptions& options, const UpdateForm& form,
                             const DeviceDescriptor& device)
    : m_form(form) {
    ir::Program program;
    m_rows = program.NewSymbol();
    m_columns = program.NewSymbol();
    m_blocks = form.isSparse ? program.NewSymbol() : m_columns;
    const ir::Element stored = ir::StoredElement(form.type), computed = ir::ComputedElement(form.type);

    Update update;
    update.arrays.resize(1 + rule.stateCount);
    for (ir::Value& array : update.arrays) array = program.AddInput({computed, {m_rows, m_columns}});
    update.gradient = ir::Convert(
        AddInput(program, {ir::StoredElement(form.gradientType), {m_rows, m_blocks}}, m_gradientInput), computed);

    ScaleAndClip(update, options);
    ApplyRule(update, rule, options.l2RegularizationWeight);
    if (form.isNoisy) AddNoise(update, options.gaussianNoiseInjectionStdDev);
    if (options.l1RegularizationWeight > 0) ShrinkTowardZero(update, options.l1RegularizationWeight);

    for (const ir::Value& array : update.arrays) program.AddOutput(array);
    if (stored != computed) program.AddOutput(ir::Convert(update.Weights(), stored));
    m_coefficients = std::move(update.coefficients);
    m_executable = std::make_shared<runtime::Executable>(std::move(program), device);
    // No number has these bits, so the first update counts as a change.
    m_coefficientBits.assign(m_coefficients.size(), ~std::uint64_t{});
    m_coefficientMemory = backend::DeviceMemory(m_executable->gpu, std::span(m_coefficientBits).size_bytes());
}

void UpdateProgram::ApplyRule(Update& update, const UpdateRule& rule, double l2Weight) {
    ir::Value& g = update.gradient;
    if (m_form.isSparse) {
        const ir::Value columns = AddInput(g.Owner(), {ir::Element::Index, {m_blocks}}, m_blockColumnsInput);
        // L2 gives every column a gradient.
        if (rule.sparseFormula && l2Weight == 0) return ApplyToColumns(update, rule.sparseFormula, columns);
        g = ir::ScatterAdd(g, columns, m_columns);
    }
    if (l2Weight > 0) g = g + PerSample(update, l2Weight) * update.Weights();
    rule.formula(update);
}

// Box and Muller's transform makes one normal number from two uniform ones.
void UpdateProgram::AddNoise(Update& update, const TrainingParameterSchedule<double>& deviation) {
    ir::Value& w = update.Weights();
    const ir::Value key = AddInput(w.Owner(), {ir::Element::Index, {2}}, m_noiseKeyInput);
    const ir::Value pairs = ir::RandomUniform(key, {w.GetElement(), ir::Append(w.Dims(), 2)});
    const auto uniform = [&](int which) { return ir::Reshape(ir::Slice(pairs, 2, which, 1), w.Dims()); };
    const ir::Value radius = ir::Sqrt(-2 * ir::Log(uniform(0)));
    const ir::Value normal = radius * ir::Apply(ir::Scalar::Cos, 2 * std::numbers::pi * uniform(1));
    w = w + update.Number([deviation](const Iteration& iteration) { return iteration.current(deviation); }) * normal;
}

void UpdateProgram::SetGradient(runtime::Execution& run, const NDArrayView& gradient) {
    const detail::ArrayState& array = gradient.State();
    run.Bind(m_rows, static_cast<ir::Index>(array.Rows()));
    run.Bind(m_columns, static_cast<ir::Index>(array.Columns()));
    if (!m_form.isSparse) return run.SetInput(m_gradientInput, array.Resident());

    const detail::SparseEntries& blocks = array.storage->sparse;
    run.Bind(m_blocks, std::ssize(blocks.perEntry));
    run.SetInput(m_gradientInput, array.Resident());
    m_blockColumns.assign(blocks.perEntry.begin(), blocks.perEntry.end());
    run.SetInput(m_blockColumnsInput, m_blockColumns.data());
}

// They are the same for all the parameters of an iteration, so a GPU gets them once.
void UpdateProgram::SetCoefficients(runtime::Execution& run, const Iteration& iteration, DataType type) {
    bool changed = false;
    for (size_t i = 0; i < m_coefficients.size(); ++i) {
        const auto& [input, coefficient] = m_coefficients[i];
        const double number = coefficient(iteration);
        std::uint64_t bits = 0;
        detail::ConvertElements(DataType::Double, &number, type, &bits, 1);
        changed |= std::exchange(m_coefficientBits[i], bits) != bits;
        run.SetInput(input, m_coefficientMemory.At(i * sizeof bits));
    }
    if (changed)
        backend::CopyBytes(m_coefficientMemory.At(), m_coefficientBits.data(),
                           std::span(m_coefficientBits).size_bytes());
}

void UpdateProgram::Run(const Iteration& iteration, const UpdateOperands& operands) {
    const std::shared_ptr<runtime::Execution> run = m_executable->Begin();
    SetGradient(*run, operands.gradient);
    SetCoefficients(*run, iteration, operands.arrays[0]->GetDataType());
    const std::array<size_t, 2> noiseKey = {operands.noiseSeed, 0};
    if (m_form.isNoisy) run->SetInput(m_noiseKeyInput, noiseKey.data());

    const size_t count = operands.arrays.size();
    for (size_t i = 0; i < count; ++i) {
        const backend::Address elements = operands.arrays[i]->State().WritableResident();
        run->SetInput(i, elements);
        if (m_executable->CanWriteOver(i, i)) run->SetOutput(i, elements);
    }
    if (m_form.type == DataType::Float16) run->SetOutput(count, operands.parameter.State().WritableResident());
    run->RunForward();

    // What was written in place is not copied.
    for (size_t i = 0; i < m_executable->program.outputCount; ++i) {
        const detail::ArrayState& array = i < count ? operands.arrays[i]->State() : operands.parameter.State();
        backend::CopyBytes(array.WritableResident(), run->AddressOf(run->Output(i)), array.DenseBytes());
    }
}

}  // namespace CNTK::train
