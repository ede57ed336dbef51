#include "network/evaluation.h"

#include <algorithm>

#include "network/boundary.h"
#include "network/feeding.h"
#include "tensor/array_state.h"
#include "tensor/sparse.h"

namespace CNTK::network {

using namespace detail;

namespace {

// Guards the stored values that programs update: running statistics and the targets of Assign.
std::mutex g_effectsMutex;

NDArrayViewPtr ColumnBlocks(runtime::Execution& run, const ResultPort& port, const DeviceDescriptor& device) {
    const ir::Tensor blocks = run.Output(port.output), columns = run.OutputOnHost(port.columnsOutput);
    const Variable& matrix = port.variable;
    SparseEntries entries = NoEntries(StorageFormat::SparseBlockCol, matrix.Shape()[1]);
    entries.perEntry.assign(columns.As<ir::Index>(), columns.As<ir::Index>() + columns.Count());
    for (SparseIndexType block = 0; block < columns.Count(); ++block)
        entries.perColumn[entries.perEntry[block]] = block;
    NDArrayViewPtr array =
        SparseArray(matrix.GetDataType(), StorageFormat::SparseBlockCol, matrix.Shape(), std::move(entries), device);
    array->State().storage->SetSparseValues(run.AddressOf(blocks), blocks.Bytes());
    return array;
}

auto GivenFor(const char* role, const Variable& variable) {
    return [role, &variable] { return fmt::format("The Value given {} {}", role, Describe(variable)); };
}

}  // namespace

Pass::Pass(FunctionPtr function, const DeviceDescriptor& device, const Job& job)
    : BackPropState(std::move(function), device),
      m_network(job.network),
      m_ports(m_network->ports),
      m_run(m_network->executable->Begin()) {
    FeedArguments(job, *m_run);
    FeedStoredValues();
}

void Pass::FeedStoredValues() {
    for (const StoredPort& port : m_ports.stored) {
        NDArrayViewPtr value = port.variable.GetValue();
        if (value->IsSparse()) value = m_densified.emplace_back(InFormat(*value, StorageFormat::Dense));
        const ArrayState& array = value->State();
        if (port.isUpdated) {
            // The whole pass, Backward included, must see the value as it is now.
            const std::scoped_lock lock(g_effectsMutex);
            m_run->CopyInput(port.input, array.Resident());
        } else {
            m_run->SetInput(port.input, array.Resident(), array.storage->version);
        }
    }
}

void Pass::Forward(ValueMap& outputs) {
    m_run->RunForward();
    for (const ResultPort& port : m_ports.outputs) Deliver(port, outputs.at(port.variable));
    CommitEffects(false);
}

void Pass::Backward(const ValueMap& rootGradients, ValueMap& gradients) {
    const std::scoped_lock lock(m_backwardMutex);
    FeedRootGradients(rootGradients);
    m_run->ResetOutputs();
    std::vector<size_t> wanted;
    for (auto& [leaf, gradient] : gradients) {
        const ResultPort& port = GradientPort(leaf);
        wanted.push_back(port.output);
        if (port.isSparse)
            wanted.push_back(port.columnsOutput);
        else
            AimAt(port, gradient);
    }
    std::ranges::sort(wanted);
    m_run->RunBackward(wanted);
    for (auto& [leaf, gradient] : gradients) Deliver(GradientPort(leaf), gradient);
    CommitEffects(true);
}

void Pass::FeedRootGradients(const ValueMap& rootGradients) {
    for (const auto& [root, gradient] : rootGradients)
        if (std::ranges::find(m_ports.roots, root, &RootPort::variable) == m_ports.roots.end() || !gradient)
            Reject("Backward: {} needs a gradient that is not null, and Forward must have retained state for it.",
                   Describe(root));
    if (rootGradients.empty()) Reject("Backward: it needs the gradient of at least one output.");

    for (const RootPort& port : m_ports.roots) {
        const ir::Tensor seed = m_run->OwnInput(port.input);
        if (const auto given = rootGradients.find(port.variable); given != rootGradients.end())
            WithContext([&] { CopyInto(seed, m_run->Device(), *given->second); },
                        GivenFor("as the gradient of", port.variable));
        else
            backend::ClearBytes(m_run->AddressOf(seed), seed.Bytes());
    }
}

const ResultPort& Pass::GradientPort(const Variable& leaf) const {
    if (const auto found = m_ports.gradients.find(leaf); found != m_ports.gradients.end()) return found->second;
    if (leaf.IsOutput()) Reject("Backward: {} is computed; only inputs and parameters have gradients.", Describe(leaf));
    if (!leaf.NeedsGradient())
        Reject("Backward: {} has no gradient, since it was not made with needsGradient.", Describe(leaf));
    Reject("Backward: {} has no gradient, since Forward excluded it or did not use it.", Describe(leaf));
}

void Pass::AimAt(const ResultPort& port, ValuePtr& destination) {
    const ir::Tensor form = m_run->Output(port.output);
    if (!destination) {
        const NDArrayViewPtr array = UninitializedArray(port.variable.GetDataType(), ShapeOf(form), Device());
        destination = std::make_shared<CNTK::Value>(array, MaskOf(form, m_run->LayoutOrNull(port.layout)));
    }
    const auto aim = [&] {
        RequireSameForm(*destination, form);
        if (!destination->IsSparse()) m_run->SetOutput(port.output, destination->Data()->State().WritableResident());
    };
    WithContext(aim, GivenFor("for the gradient of", port.variable));
}

ValuePtr Pass::Result(const ResultPort& port) const {
    if (port.columnsOutput != ir::kNone) return std::make_shared<CNTK::Value>(ColumnBlocks(*m_run, port, Device()));
    return Borrowed(m_run->Output(port.output), m_run->LayoutOrNull(port.layout), m_run->Device());
}

void Pass::Deliver(const ResultPort& port, ValuePtr& destination) const {
    const ValuePtr result = Result(port);
    const auto fill = [&] {
        if (port.columnsOutput != ir::kNone) return destination->CopyFrom(*result);
        RequireSameForm(*destination, m_run->Output(port.output));
        destination->CopyFrom(CNTK::Value(result->Data()->AsShape(destination->Shape()), result->Mask()));
    };
    if (destination)
        WithContext(fill, GivenFor("for", port.variable));
    else if (result->IsSparse())
        destination = result;
    else
        destination = std::make_shared<CNTK::Value>(
            port.isSparse ? InFormat(*result->Data(), StorageFormat::SparseCSC) : result->Data()->DeepClone(Device()),
            result->Mask());
}

void Pass::CommitEffects(bool afterBackward) const {
    for (const ops::Effect& effect : m_ports.effects) {
        if ((effect.waitsForBackward && !m_ports.roots.empty()) != afterBackward) continue;
        const NDArrayViewPtr target = effect.target.GetValue();
        const std::scoped_lock lock(g_effectsMutex);
        WithContext(
            [&] {
                target->CopyFrom(*Borrowed(m_run->Output(effect.output), nullptr, m_run->Device())
                                      ->Data()
                                      ->AsShape(target->Shape()));
            },
            [&] { return "Updating " + Describe(effect.target); });
        RecordUpdate(effect.target);
    }
}

}  // namespace CNTK::network
