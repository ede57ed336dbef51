// If, Loop and Scan. A branch that is known while compiling becomes part of the program. Other bodies are Subprograms.
#include <algorithm>
#include <unordered_map>

#include "ops/onnx/deferred.h"

namespace CNTK::imported {
namespace {

constexpr Index kMaxIterations = 1'000'000;

// A node's body, which takes its own inputs and then the node's captures.
class Subgraph {
public:
    Subgraph(const Node& node, const wchar_t* key) : m_body(Body::From(node.Attribute(key).Value<Dictionary>())) {
        if (node.context.depth >= kMaxBodyDepth) Reject("bodies may nest only {} deep.", kMaxBodyDepth);
        m_body.inputs.insert(m_body.inputs.end(), node.spec.inputs.begin() + static_cast<Index>(node.Count()),
                             node.spec.inputs.end());
    }

    Tensors operator()(const Context& outer, const Tensors& inputs) const {
        if (inputs.size() != m_body.inputs.size()) Reject("its body has other inputs than it is given.");
        Context context = outer;
        ++context.depth;
        std::unordered_map<std::wstring, Tensor> values = {{L"", {}}};
        const auto define = [&](const Names& names, const Tensors& tensors) {
            for (size_t i = 0; i < names.size(); ++i) values.emplace(names[i], tensors[i]);
        };
        const auto find = [&](const Names& names) {
            Tensors found;
            for (const std::wstring& name : names) {
                if (!values.contains(name)) Reject("its body does not define '{}'.", detail::Utf8(name));
                found.push_back(values[name]);
            }
            return found;
        };
        define(m_body.inputs, inputs);
        for (const Spec& spec : m_body.nodes)
            define(spec.outputs, detail::WithContext([&] { return LowerNode(context, spec, find(spec.inputs)); },
                                                     [&] { return detail::Utf8(spec.op); }));
        Tensors results = find(m_body.outputs);
        if (!std::ranges::all_of(results, [](const Tensor& result) { return bool{result.value}; }))
            Reject("its body lacks an output.");
        return results;
    }

    // Lowers it in a program of its own, since what it requires must not bind one that may never run it.
    std::vector<Form> FormsFor(const Node& node, std::vector<Form> given) const {
        ir::Program program;
        const auto standIn = [&](const Form& form) {
            Shape sizes;
            for (const std::optional<Dim>& size : form.sizes) sizes.push_back(size ? *size : program.NewSymbol());
            return Tensor{program.AddInput({ir::ComputedElement(form.type), Reversed(sizes)}), form.type};
        };
        Tensors inputs(given.size());
        std::ranges::transform(given, inputs.begin(), standIn);
        for (const Tensor& captured : Captures(node.Inputs(), node.spec)) {
            if (!captured.value) Reject("it captures a value without a name.");
            const auto known = KnownReals(captured.value);
            inputs.push_back(known ? Tensor{Listed(program, captured.value.GetType(), *known), captured.type}
                                   : standIn(FormOf(captured)));
        }
        given.clear();
        std::ranges::transform((*this)({.program = program, .depth = node.context.depth}, inputs),
                               std::back_inserter(given), FormOf);
        return given;
    }

    static Form FormOf(const Tensor& tensor) {
        Form form{tensor.type};
        for (const Dim& size : SizesOf(tensor.value))
            form.sizes.push_back(size.IsConstant() ? std::optional(size) : std::nullopt);
        return form;
    }

    template <typename List>
    static List Captures(const List& inputs, const Spec& spec) {
        return {inputs.end() - static_cast<Index>(spec.captures), inputs.end()};
    }

private:
    Body m_body;
};

// ---- If ----

// Nothing, if they differ in a type or a rank.
std::optional<std::vector<Form>> FormsOfBranches(const Node& node) {
    std::vector<Form> forms = Subgraph(node, L"then_branch").FormsFor(node, {});
    const std::vector<Form> others = Subgraph(node, L"else_branch").FormsFor(node, {});
    if (forms.size() != node.spec.outputs.size() || others.size() != forms.size())
        Reject("its branches have other outputs than it.");
    for (size_t i = 0; i < forms.size(); ++i) {
        if (forms[i].type != others[i].type || forms[i].sizes.size() != others[i].sizes.size()) return std::nullopt;
        for (size_t axis = 0; axis < forms[i].sizes.size(); ++axis)
            if (forms[i].sizes[axis] != others[i].sizes[axis]) forms[i].sizes[axis].reset();
    }
    return forms;
}

bool TakesFirstBranch(Node& node) {
    if (const auto known = KnownReals(node.One(0))) return known->front() != 0;
    if (std::optional<std::vector<Form>> forms = FormsOfBranches(node)) {
        node.expected = *std::move(forms);
        throw Undecided{0};
    }
    // So exporters squeeze an axis if its size is 1. A rank cannot vary, so the sizes must be those of the general
    // case.
    const std::optional<Shape> condition = KnownSizes(node.One(0));
    if (!condition) Reject("its branches give different types or ranks, which is not supported.");
    node.RequireEqual(condition->front(), condition->front().Typical(), "its condition, which decides a rank,");
    return condition->front().Typical() != 0;
}

Results Branch(Node& node) {
    const Subgraph branch(node, TakesFirstBranch(node) ? L"then_branch" : L"else_branch");
    return branch(node.context, Subgraph::Captures(node.Inputs(), node.spec));
}

// ---- What both kinds of loop share ----

// What the iterations give, one after another along a new first axis.
class Stack {
public:
    explicit Stack(const Form& form)
        : m_array{.type = form.type, .sizes = {0}, .owner = std::make_shared<std::vector<std::byte>>()} {
        for (size_t axis = 1; axis < form.sizes.size(); ++axis)
            m_array.sizes.push_back(form.sizes[axis].value_or(0).Constant());
    }

    void Add(const HostArray& item) {
        Integers sizes = item.sizes;
        sizes.insert(sizes.begin(), m_array.sizes[0]);
        if (item.type != m_array.type || (sizes[0] > 0 && sizes != m_array.sizes))
            Reject("the shape of a scan output changes between iterations.");
        if (++sizes[0] > kMaxIterations) Reject("it may run at most {} times.", kMaxIterations);
        m_array.sizes = sizes;
        m_array.owner->insert(m_array.owner->end(), item.data, item.data + item.Bytes());
        m_array.data = m_array.owner->data();
    }
    const HostArray& All() const { return m_array; }

private:
    HostArray m_array;
};

// Each iteration takes some leading inputs, the carried values and the captures. It gives the carried values, and then
// the items of the stacks.
class Iterations {
public:
    Iterations(const std::vector<Form>& forms, HostArrays carried) : m_carried(std::move(carried)) {
        for (size_t i = m_carried.size(); i < forms.size(); ++i) m_stacks.emplace_back(forms[i]);
    }

    const HostArrays& Carried() const { return m_carried; }
    void Run(Subprogram& body, std::initializer_list<const HostArrays*> parts) {
        if (++m_count > kMaxIterations) Reject("it may run at most {} times.", kMaxIterations);
        HostArrays inputs;
        for (const HostArrays* part : parts) inputs.insert(inputs.end(), part->begin(), part->end());
        HostArrays results = body.Run(inputs);
        for (size_t i = 0; i < m_stacks.size(); ++i) m_stacks[i].Add(results.at(m_carried.size() + i));
        results.resize(m_carried.size());
        m_carried = std::move(results);
    }
    HostArrays Finish() && {
        for (const Stack& stack : m_stacks) m_carried.push_back(stack.All());
        return std::move(m_carried);
    }

private:
    HostArrays m_carried;
    std::vector<Stack> m_stacks;
    Index m_count = 0;
};

// ---- Loop, which carries its condition as a first value ----

Results Loop(Node& node) {
    if (node.Count() < 2) Reject("it needs a count and a condition, even if they are left out.");
    const Subgraph body(node, L"body");
    std::vector<Form> given = {{DataType::Int64}, {DataType::Bool}};
    for (size_t i = 2; i < node.Count(); ++i)
        given.push_back({node.Type(i), std::vector<std::optional<Dim>>(node.Input(i).value.Rank())});
    std::vector<Form> forms = body.FormsFor(node, given);
    if (forms.size() != node.spec.outputs.size() + 1 || forms.size() < given.size() - 1)
        Reject("its body has other outputs than it.");
    for (size_t i = 0; i < forms.size(); ++i) {
        if (i + 1 < given.size())
            forms[i] = given[i + 1];
        else
            forms[i].sizes.insert(forms[i].sizes.begin(), std::nullopt);
    }
    const auto run = [=, spec = node.spec,
                      program = std::make_shared<Subprogram>(body, node.context.depth)](const HostArrays& inputs) {
        const auto numberIn = [](const HostArray& array, double fallback) {
            if (array.type != DataType::Unknown && array.Count() != 1)
                Reject("its count and its condition must be one number each.");
            return array.type == DataType::Unknown ? fallback : array.Numbers()[0];
        };
        const HostArrays captures = Subgraph::Captures(inputs, spec);
        HostArrays carried(inputs.begin() + 1, inputs.end() - std::ssize(captures));
        carried[0] = HostArray::Holding(DataType::Bool, numberIn(inputs[1], 1));
        Iterations loop(forms, std::move(carried));
        const bool heedsCondition = inputs[1].type != DataType::Unknown;
        for (Index i = 0; static_cast<double>(i) < numberIn(inputs[0], kInfinity) &&
                          (!heedsCondition || numberIn(loop.Carried()[0], 1) != 0);
             ++i) {
            const HostArrays counter = {HostArray::Holding(DataType::Int64, static_cast<double>(i))};
            loop.Run(*program, {&counter, &loop.Carried(), &captures});
        }
        const HostArrays results = std::move(loop).Finish();
        return HostArrays(results.begin() + 1, results.end());
    };
    return CallHost(node, {forms.begin() + 1, forms.end()}, run);
}

// ---- Scan ----

Integers PerSequence(const Node& node, const wchar_t* key, size_t count) {
    Integers list = node.List(key, Integers(count, 0));
    if (list.size() != count) Reject("its '{}' must have {} numbers.", detail::Utf8(key), count);
    return list;
}

Value Directed(const Value& x, Index direction) { return direction == 0 ? x : Reverse(x, x.Rank() - 1); }

// All sequences run forward along their first axes.
HostArrays RunScan(Subprogram& body, const std::vector<Form>& forms, const HostArrays& inputs, Index states,
                   Index sequences) {
    const auto first = inputs.begin() + states, end = first + sequences;
    const HostArrays captures(end, inputs.end());
    Iterations loop(forms, {inputs.begin(), first});
    for (Index step = 0; step < first->sizes[0]; ++step) {
        HostArrays items(first, end);
        for (HostArray& item : items) {
            item.sizes.erase(item.sizes.begin());
            item.data += step * item.Bytes();
        }
        loop.Run(body, {&loop.Carried(), &items, &captures});
    }
    return std::move(loop).Finish();
}

Results Scan(Node& node) {
    if (node.spec.opset < 9) Reject("its form of opset 8, with a batch axis, is not supported.");
    const size_t sequences = node.Positive(L"num_scan_inputs"), states = node.Count() - sequences;
    if (sequences > node.Count() || states > node.spec.outputs.size()) Reject("it has too few inputs or outputs.");
    const Integers axes = PerSequence(node, L"scan_input_axes", sequences),
                   directions = PerSequence(node, L"scan_input_directions", sequences);
    Tensors inputs = node.Inputs();
    std::vector<Form> given;
    for (size_t i = 0; i < node.Count(); ++i) {
        Value& x = inputs[i].value = node.Input(i).value;
        if (i >= states) x = Directed(Moved(x, AxisAmong(axes[i - states], x.Rank()), 0), directions[i - states]);
        given.push_back(Subgraph::FormOf(inputs[i]));
        if (i < states) continue;
        given.back().sizes.erase(given.back().sizes.begin());
        node.RequireEqual(SizeOf(x, 0), SizeOf(inputs[states].value, 0), "the length of a sequence");
    }
    const Subgraph body(node, L"body");
    std::vector<Form> forms = body.FormsFor(node, given);
    if (forms.size() != node.spec.outputs.size()) Reject("its body has other outputs than it.");
    for (size_t i = 0; i < forms.size(); ++i) {
        const Shape sizes = SizesOf(inputs[std::min(i, states)].value);
        if (i < states)
            forms[i] = {inputs[i].type, {sizes.begin(), sizes.end()}};
        else
            forms[i].sizes.insert(forms[i].sizes.begin(), sizes[0]);
    }
    const auto run = [=, program = std::make_shared<Subprogram>(body, node.context.depth)](const HostArrays& arrays) {
        return RunScan(*program, forms, arrays, static_cast<Index>(states), static_cast<Index>(sequences));
    };
    Tensors results = CallHost(Node(node.context, node.spec, inputs), forms, run);
    const size_t stacks = results.size() - states;
    const Integers places = PerSequence(node, L"scan_output_axes", stacks),
                   orders = PerSequence(node, L"scan_output_directions", stacks);
    for (size_t i = 0; i < stacks; ++i) {
        Value& y = results[states + i].value;
        y = Moved(Directed(y, orders[i]), 0, AxisAmong(places[i], y.Rank()));
    }
    return results;
}

}  // namespace

Rules ControlRules() { return {{L"If", Branch}, {L"Loop", Loop}, {L"Scan", Scan}}; }

}  // namespace CNTK::imported
