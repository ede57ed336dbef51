// The paths of a model's weights, and setting them by those.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cntk/weights.h"
#include "core/data_type.h"
#include "graph/user_code.h"
#include "graph/walk.h"
#include "tensor/array_state.h"

namespace CNTK {

using namespace detail;

namespace {

using Weights = std::vector<std::pair<std::wstring, Variable>>;

std::wstring LowerCase(std::wstring text) {
    for (wchar_t& letter : text) letter = letter >= L'A' && letter <= L'Z' ? letter - L'A' + L'a' : letter;
    return text;
}

class PathFinder {
public:
    Weights In(const Function& graph) {
        // Each has a label, and the paths beneath it.
        std::vector<std::pair<std::wstring, Weights>> members;
        std::map<std::wstring, size_t> counts, numbers;
        const auto add = [&](const std::wstring& label, Weights weights) {
            if (weights.empty()) return;
            members.emplace_back(label, std::move(weights));
            ++counts[label];
        };
        for (const Function* node : WalkGraph(graph).postorder) {
            if (node->IsBlock()) {
                const std::wstring path = PathOf(*node);
                add(path.empty() ? LowerCase(node->OpName()) : path, In(*node->State().block->body));
            }
            for (const Variable& operand : node->State().operands)
                if (IsNewWeight(operand)) add(operand.Name().empty() ? L"parameter" : operand.Name(), {{L"", operand}});
        }

        Weights all;
        for (const auto& [label, weights] : members) {
            const std::wstring head = counts[label] == 1 ? label : label + L'.' + std::to_wstring(numbers[label]++);
            for (const auto& [tail, variable] : weights)
                all.emplace_back(tail.empty() ? head : head + L'.' + tail, variable);
        }
        return all;
    }

private:
    bool IsNewWeight(const Variable& x) {
        return (x.IsParameter() || (x.IsConstant() && !x.Name().empty())) && m_seen.insert(x).second;
    }

    std::unordered_set<Variable> m_seen;
};

NDArrayViewPtr Transposed(const NDArrayView& matrix) {
    const size_t rows = matrix.Shape()[0], columns = matrix.Shape()[1];
    NDArrayViewPtr result = UninitializedArray(matrix.GetDataType(), {columns, rows}, DeviceDescriptor::CPUDevice());
    WithElementType(matrix.GetDataType(), [&]<typename T>(T) {
        const auto* from = reinterpret_cast<const T*>(matrix.State().Dense());
        auto* to = reinterpret_cast<T*>(result->State().WritableDense());
        for (size_t row = 0; row < rows; ++row)
            for (size_t column = 0; column < columns; ++column) *to++ = from[row + column * rows];
    });
    return result;
}

struct Assignment {
    std::wstring path, name;
    Variable weight;
    NDArrayViewPtr array;
    bool isTransposed;

    // Empty if there is none.
    std::string Complaint() const {
        const std::string subject =
            path == name ? fmt::format("'{}'", Utf8(name)) : fmt::format("'{}', for '{}',", Utf8(name), Utf8(path));
        if (!array) return fmt::format("{} is missing", subject);
        const std::vector<size_t>& own = weight.Shape().Dimensions();
        const NDShape reversed = std::vector(own.rbegin(), own.rend()),
                      &wanted = isTransposed ? reversed : weight.Shape();
        if (wanted.HasUnboundDimension())
            return fmt::format("{} has no shape yet, since no input has given it one", subject);
        if (isTransposed && own.size() != 2) return fmt::format("{} is no matrix, so cannot be transposed", subject);
        if (array->Shape() != wanted)
            return fmt::format("{} is {}, but must be {}{}", subject, array->Shape(), wanted,
                               array->Shape() == reversed ? ", so it is transposed" : "");
        if (IsReal(array->GetDataType()) && !IsReal(weight.GetValue()->GetDataType()))
            return fmt::format("{} holds {}, which {} cannot", subject, array->GetDataType(), weight.GetDataType());
        return weight.GetValue()->IsReadOnly() ? fmt::format("{} is read-only", subject) : "";
    }

    void Make() const {
        const NDArrayViewPtr own = weight.GetValue(), dense = InFormat(*array, StorageFormat::Dense);
        const NDArrayViewPtr turned = isTransposed ? Transposed(*dense) : dense;
        own->CopyFrom(turned->GetDataType() == own->GetDataType() ? *turned
                                                                  : *ConvertedArray(*turned, own->GetDataType()));
        RecordUpdate(weight);
    }
};

std::string Shortened(std::vector<std::string> items) {
    constexpr size_t kShown = 8;
    const size_t count = items.size();
    items.resize(std::min(count, kShown));
    if (count > kShown) items.push_back(fmt::format("and {} more", count - kShown));
    return fmt::to_string(fmt::join(items, "; "));
}

}  // namespace

Weights NamedWeights(const FunctionPtr& model) {
    if (!model) Reject("NamedWeights: the model is null.");
    Weights weights = PathFinder().In(*model);
    std::set<std::wstring_view> paths;
    for (const auto& [path, variable] : weights)
        if (!paths.insert(path).second)
            Reject("NamedWeights: two have the path '{}'. Give one another name.", Utf8(path));
    return weights;
}

std::vector<std::wstring> SetWeights(const FunctionPtr& model, const NamedArrays& arrays,
                                     const WeightOptions& options) {
    std::vector<Assignment> assignments;
    std::vector<std::string> complaints;
    NamedArrays unused = arrays;
    for (const std::pair<std::wstring, Variable>& weight : NamedWeights(model)) {
        const std::wstring& path = weight.first;
        const std::wstring name = options.rename ? CallUser([&] { return options.rename(path); }) : path;
        if (name.empty()) continue;
        const auto found = arrays.find(name);
        assignments.push_back({path, name, weight.second, found == arrays.end() ? nullptr : found->second,
                               options.isTransposed && CallUser([&] { return options.isTransposed(path); })});
        if (std::string complaint = assignments.back().Complaint(); !complaint.empty())
            complaints.push_back(std::move(complaint));
        unused.erase(name);
    }
    std::vector<std::wstring> names;
    std::vector<std::string> quoted;
    for (const auto& [name, array] : unused) quoted.push_back(fmt::format("'{}'", Utf8(names.emplace_back(name))));
    if (!complaints.empty())
        Reject("The weights do not fit the model: {}.{}", Shortened(complaints),
               quoted.empty() ? "" : fmt::format(" Nothing took {}.", Shortened(quoted)));
    for (const Assignment& assignment : assignments) assignment.Make();
    return names;
}

std::vector<std::wstring> LoadWeights(const FunctionPtr& model, const std::wstring& path,
                                      const WeightOptions& options) {
    const NamedArrays arrays = ReadSafetensors(path);
    return WithContextOnOurErrors([&] { return SetWeights(model, arrays, options); },
                                  [&] { return fmt::format("'{}'", Utf8(path)); });
}

void SaveWeights(const FunctionPtr& model, const std::wstring& path, StoredPrecision precision) {
    NamedArrays arrays;
    for (const auto& [name, variable] : NamedWeights(model)) arrays[name] = variable.GetValue();
    WriteSafetensors(path, arrays, precision);
}

}  // namespace CNTK
