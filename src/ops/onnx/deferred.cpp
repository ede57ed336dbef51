#include "ops/onnx/deferred.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "runtime/execution.h"

namespace CNTK::imported {
namespace {

constexpr size_t kKeptPrograms = 16;

HostArray Lent(const ir::Tensor& tensor, DataType type) {
    return {type, {tensor.Sizes().rbegin(), tensor.Sizes().rend()}, tensor.data};
}

HostArray Owning(HostArray array) {
    array.owner = std::make_shared<std::vector<std::byte>>(array.data, array.data + array.Bytes());
    array.data = array.owner->data();
    return array;
}

// All that a program depends on.
std::vector<double> KeyOf(const HostArrays& inputs, const std::vector<size_t>& decisive) {
    std::vector<double> key;
    for (const HostArray& input : inputs) {
        key.insert(key.end(), input.sizes.begin(), input.sizes.end());
        key.push_back(-1 - static_cast<double>(input.type));
    }
    for (const size_t input : decisive) std::ranges::copy(inputs[input].Numbers(), std::back_inserter(key));
    return key;
}

void Deliver(ir::HostCall& call, size_t result, const HostArray& array, const Form& form, const Shape& sizes) {
    if (array.type != form.type || array.sizes.size() != sizes.size())
        call.Reject(fmt::format("the type or the rank of its output {} depends on the data.", result));
    for (size_t axis = 0; axis < sizes.size(); ++axis)
        if (!form.sizes[axis]) call.Bind(sizes[axis], array.sizes[axis]);
    const ir::Tensor& tensor = call.Result(result);
    if (Lent(tensor, form.type).sizes != array.sizes)
        call.Reject(fmt::format("its output {} does not have the sizes that it must.", result));
    std::copy_n(array.data, array.Bytes(), tensor.data);
}

}  // namespace

HostArray HostArray::Holding(DataType type, double number) {
    const auto narrow = static_cast<float>(number);
    const bool isWide = ir::ComputedElement(type) == Element::Double;
    return Owning(
        {type, {}, isWide ? reinterpret_cast<const std::byte*>(&number) : reinterpret_cast<const std::byte*>(&narrow)});
}

Index HostArray::Count() const { return ir::Product(Shape(sizes.begin(), sizes.end())).Constant(); }

std::vector<double> HostArray::Numbers() const {
    const auto copied = [&](const auto* first) { return std::vector<double>(first, first + Count()); };
    return ElementBytes() == sizeof(double) ? copied(reinterpret_cast<const double*>(data))
                                            : copied(reinterpret_cast<const float*>(data));
}

struct Subprogram::Compiled {
    std::vector<size_t> decisive;
    std::vector<double> key;
    std::vector<size_t> fed;  // For each of the program's inputs, which it is.
    std::vector<DataType> types;
    std::shared_ptr<runtime::Executable> executable;
};

std::shared_ptr<const Subprogram::Compiled> Subprogram::Compile(const HostArrays& inputs,
                                                                std::vector<size_t> decisive) const {
    ir::Program program;
    program.labels[0] = "for these inputs";
    Context context{.program = program, .depth = m_depth};
    Compiled compiled{decisive, KeyOf(inputs, decisive)};
    Tensors tensors(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
        const HostArray& input = inputs[i];
        if (input.type == DataType::Unknown) continue;
        const ir::Type type{ir::ComputedElement(input.type), {input.sizes.rbegin(), input.sizes.rend()}};
        const bool isKnown = std::ranges::count(decisive, i) > 0;
        tensors[i] = {isKnown ? Listed(program, type, input.Numbers()) : program.AddInput(type), input.type};
        if (!isKnown) compiled.fed.push_back(i);
    }
    try {
        for (const Tensor& result : m_lower(context, tensors)) {
            program.AddOutput(result.value);
            compiled.types.push_back(result.type);
        }
    } catch (const Undecided& undecided) {
        const size_t input = undecided.input.value_or(inputs.size());
        if (input >= inputs.size() || std::ranges::count(decisive, input) > 0 ||
            std::cmp_greater(inputs[input].Count(), kMaxKnown))
            Reject("its settings must be at most {} numbers each, and its sizes whole numbers.", kMaxKnown);
        decisive.push_back(input);
        return Compile(inputs, std::move(decisive));
    }
    program.isImported = true;
    compiled.executable = std::make_shared<runtime::Executable>(std::move(program), DeviceDescriptor::CPUDevice());
    return std::make_shared<Compiled>(std::move(compiled));
}

std::shared_ptr<const Subprogram::Compiled> Subprogram::Find(const HostArrays& inputs) {
    std::unique_lock lock(m_mutex);
    const auto fits = [&](const auto& compiled) {
        const auto isSmall = [&](size_t input) { return std::cmp_less_equal(inputs[input].Count(), kMaxKnown); };
        return std::ranges::all_of(compiled->decisive, isSmall) && compiled->key == KeyOf(inputs, compiled->decisive);
    };
    if (const auto found = std::ranges::find_if(m_compiled, fits); found != m_compiled.end()) {
        m_compiled.splice(m_compiled.begin(), m_compiled, found);
        return *found;
    }
    lock.unlock();
    std::shared_ptr<const Compiled> fresh = Compile(inputs, {}), dropped;
    const std::scoped_lock storing(m_mutex);
    m_compiled.push_front(fresh);
    if (m_compiled.size() > kKeptPrograms) {
        dropped = std::move(m_compiled.back());
        m_compiled.pop_back();
    }
    return fresh;
}

HostArrays Subprogram::Run(const HostArrays& inputs) {
    const std::shared_ptr<const Compiled> compiled = Find(inputs);
    const std::shared_ptr<runtime::Execution> run = compiled->executable->Begin();
    for (size_t i = 0; i < compiled->fed.size(); ++i)
        run->SetInput(i, {const_cast<std::byte*>(inputs[compiled->fed[i]].data)});
    run->RunForward();
    HostArrays results(compiled->types.size());
    for (size_t i = 0; i < results.size(); ++i) results[i] = Owning(Lent(run->OutputOnHost(i), compiled->types[i]));
    return results;
}

Tensors CallHost(const Node& node, const std::vector<Form>& forms, std::function<HostArrays(const HostArrays&)> run) {
    ir::Program& program = node.Program();
    std::vector<Value> operands;
    std::vector<DataType> types;
    for (const Tensor& input : node.Inputs()) {
        types.push_back(input.type);
        if (input.value) operands.push_back(input.value);
    }
    std::vector<ir::Type> resultTypes;
    for (const Form& form : forms) {
        Shape sizes;
        for (const std::optional<Dim>& size : form.sizes) sizes.push_back(size ? *size : program.NewSymbol());
        resultTypes.push_back({ir::ComputedElement(form.type), Reversed(sizes)});
    }
    const auto work = [=, run = std::move(run), label = program.labels[program.origin.label]](ir::HostCall& call) {
        HostArrays inputs(types.size());
        for (size_t i = 0, operand = 0; i < types.size(); ++i)
            if (types[i] != DataType::Unknown) inputs[i] = Lent(call.Operand(operand++), types[i]);
        const HostArrays results = detail::WithContext([&] { return run(inputs); }, [&] { return label; });
        for (size_t i = 0; i < forms.size(); ++i)
            Deliver(call, i, results.at(i), forms[i], Reversed(resultTypes[i].shape));
    };
    Tensors results;
    for (const Value& result : program.Emit(ir::HostOp{detail::Utf8(node.spec.op), work}, operands, resultTypes)) {
        const DataType type = forms[results.size()].type;
        results.push_back(
            {detail::IsReal(type) ? Opaque(result, operands, "only the run can tell what it does") : result, type});
    }
    return results;
}

Tensors Defer(const Node& node) {
    const auto lower = [spec = node.spec](Context& context, const Tensors& inputs) {
        Node decided(context, spec, inputs);
        return ApplyRule(decided);
    };
    return CallHost(node, node.expected,
                    [program = std::make_shared<Subprogram>(lower, node.context.depth)](const HostArrays& inputs) {
                        return program->Run(inputs);
                    });
}

}  // namespace CNTK::imported
