#include "layers/block.h"

#include <algorithm>
#include <optional>

#include "cntk/ops/structure.h"
#include "core/error.h"
#include "core/mutex.h"
#include "core/per_thread.h"
#include "core/platform/floating_point.h"
#include "graph/function_state.h"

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

std::vector<size_t> PlacesOf(const Variables& standIns, const Variables& arguments) {
    std::vector<size_t> places;
    for (const Variable& standIn : standIns)
        places.push_back(std::ranges::find(arguments, standIn) - arguments.begin());
    return places;
}

struct CurrentScope {
    std::wstring path;
};

using Formula = std::function<Variables(Weights&, const Variables&)>;

struct SharedWeights {
    Mutex mutex;
    Weights weights;
};

/// Works on a copy of the weights, since an input that is refused must not fix any size. Empty if another thread has
/// made the weights meanwhile.
std::optional<Variables> TryBuild(const std::wstring& kind, const Formula& formula, const Annotator& annotate,
                                  SharedWeights& shared, const Variables& inputs) {
    const LayerScope scope(LayerScope::Root{});
    Bindings bindings;
    Variables standIns;
    for (const Variable& input : inputs) standIns.push_back(StandInFor(input, bindings));

    std::unique_lock lock(shared.mutex);
    Weights weights = shared.weights;
    lock.unlock();
    const bool isFirst = weights.IsEmpty();
    const Variables outputs = formula(weights, standIns);
    FunctionPtr body = AsComposite(outputs.size() == 1 ? FunctionPtr(outputs.front()) : Combine(outputs));
    Dictionary attributes = annotate ? annotate(PlacesOf(standIns, body->Arguments())) : Dictionary();
    if (!scope.Outer().empty()) attributes[kLayerPath] = scope.Outer();
    const FunctionPtr block = AsBlock(std::move(body), bindings, std::move(attributes), kind, L"");
    if (isFirst) {
        const std::scoped_lock publishing(shared.mutex);
        if (!shared.weights.IsEmpty()) return std::nullopt;
        shared.weights = std::move(weights);
    }
    return block->Outputs();
}

}  // namespace

LayerScope::LayerScope(Root /*root*/) : m_outer(std::exchange(PerThread<CurrentScope>().path, {})) {}

LayerScope::LayerScope(const std::wstring& name) : LayerScope(Root{}) {
    PerThread<CurrentScope>().path = m_outer + (m_outer.empty() || name.empty() ? L"" : L".") + name;
}

LayerScope::~LayerScope() { PerThread<CurrentScope>().path = std::move(m_outer); }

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

BlockBuilder MakeBlock(const std::wstring& kind, std::function<Variables(Weights&, const Variables&)> formula,
                       Annotator annotate) {
    return [kind, formula = std::move(formula), annotate = std::move(annotate),
            shared = std::make_shared<SharedWeights>()](const Variables& inputs) {
        const platform::FloatingPointMode mode(platform::FloatingPointMode::Kind::Standard);
        const auto build = [&] {
            while (true)
                if (std::optional<Variables> outputs = TryBuild(kind, formula, annotate, *shared, inputs))
                    return *std::move(outputs);
        };
        return WithContextOnOurErrors(build, [&] {
            const std::wstring& path = PerThread<CurrentScope>().path;
            return fmt::format("{} on {}", Utf8(path.empty() ? kind : kind + L" '" + path + L"'"),
                               Describe(inputs.front()));
        });
    };
}

Layers::Layer BlockLayer(const std::wstring& kind, std::function<Variable(Weights&, const Variable&)> formula) {
    const BlockBuilder block =
        MakeBlock(kind, [formula = std::move(formula)](Weights& weights, const Variables& inputs) {
            return Variables{formula(weights, inputs.front())};
        });
    return BuiltInLayer([block](const Variable& input) { return block({input}).front(); });
}

void RequirePositive(const std::wstring& kind, const char* argument, size_t value) {
    // A negative int arrives as a huge size.
    if (const auto number = static_cast<std::ptrdiff_t>(value); number < 1)
        Reject("{}: {} must be at least 1, not {}.", Utf8(kind), argument, number);
}

}  // namespace CNTK::detail
