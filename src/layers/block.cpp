#include "layers/block.h"

#include <algorithm>
#include <mutex>

#include "cntk/ops/structure.h"
#include "core/error.h"
#include "graph/variable_fields.h"

namespace CNTK::detail {
namespace {

using Bindings = std::vector<std::pair<Variable, Variable>>;

/// A variable that comes twice gets one stand-in: CNTK cannot run a block that has two for it.
Variable StandInFor(const Variable& input, Bindings& bindings) {
    const auto known = std::ranges::find(bindings, input, &Bindings::value_type::second);
    if (known != bindings.end()) return known->first;
    if (input.Shape().IsUnknown()) Reject("the input's shape is not known yet. Give its placeholder a shape.");
    const Variable standIn = PlaceholderVariable(input.Shape(), input.GetDataType(), input.Name(), input.DynamicAxes());
    return bindings.emplace_back(standIn, input).first;
}

}  // namespace

Variable Weights::Learned(const std::wstring& name, const NDShape& shape, DataType type,
                          const ParameterInitializer& init) {
    return Find(name, shape, [&] { return Parameter(shape, type, init, DeviceDescriptor::UseDefaultDevice(), name); });
}

Variable Weights::Stored(const std::wstring& name, const NDShape& shape, DataType type, double fill) {
    return Find(name, shape, [&] { return Constant(shape, type, fill, DeviceDescriptor::UseDefaultDevice(), name); });
}

Variable Weights::Find(const std::wstring& name, const NDShape& shape, const std::function<Variable()>& make) {
    if (shape.HasFreeDimension()) Reject("'{}' would be {}, but it cannot have a free dimension.", Utf8(name), shape);
    if (!m_entries.contains(name)) m_entries.emplace(name, Entry{shape, make()});
    const Entry& entry = m_entries.at(name);
    if (entry.shape != shape)
        Reject("an earlier input made '{}' {}, but this one needs {}. Use a layer of its own for each size.",
               Utf8(name), entry.shape, shape);
    return entry.variable;
}

BlockBuilder MakeBlock(const std::wstring& kind, std::function<Variables(Weights&, const Variables&)> formula) {
    struct Shared {
        std::mutex mutex;
        Weights weights;
    };
    return [kind, formula = std::move(formula), shared = std::make_shared<Shared>()](const Variables& inputs) {
        const auto build = [&] {
            Bindings bindings;
            Variables standIns;
            for (const Variable& input : inputs) standIns.push_back(StandInFor(input, bindings));

            const std::scoped_lock lock(shared->mutex);
            Weights weights = shared->weights;  // An input that is refused must not settle any size.
            const Variables outputs = formula(weights, standIns);
            const FunctionPtr block =
                AsBlock(outputs.size() == 1 ? FunctionPtr(outputs.front()) : Combine(outputs), bindings, kind);
            shared->weights = std::move(weights);
            return block->Outputs();
        };
        return WithContext(build, [&] { return fmt::format("{} on {}", Utf8(kind), Describe(inputs.front())); });
    };
}

Layers::Layer BlockLayer(const std::wstring& kind, std::function<Variable(Weights&, const Variable&)> formula) {
    const BlockBuilder block =
        MakeBlock(kind, [formula = std::move(formula)](Weights& weights, const Variables& inputs) {
            return Variables{formula(weights, inputs.front())};
        });
    return [block](const Variable& input) { return block({input}).front(); };
}

void RequirePositive(const std::wstring& kind, const char* argument, size_t value) {
    // A negative int arrives as a huge size.
    if (const auto number = static_cast<std::ptrdiff_t>(value); number < 1)
        Reject("{}: {} must be at least 1, not {}.", Utf8(kind), argument, number);
}

}  // namespace CNTK::detail
