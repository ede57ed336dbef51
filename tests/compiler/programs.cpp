#include "programs.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/execution.h"

namespace CNTK::ir::test {
namespace {

template <typename Work>
void WithElements(const Tensor& tensor, const Work& work) {
    if (tensor.element == Element::Index) return work(std::span(tensor.As<Index>(), tensor.Count()));
    if (tensor.element == Element::Float) return work(std::span(tensor.As<float>(), tensor.Count()));
    work(std::span(tensor.As<double>(), tensor.Count()));
}

// None of the optional passes, then each alone, then all.
std::vector<CompilerOptions> OptionSets() {
    const std::vector kSwitches = {&CompilerOptions::mergeDuplicates, &CompilerOptions::fuseAddends,
                                   &CompilerOptions::fuseMaps, &CompilerOptions::keepChannelsLast,
                                   &CompilerOptions::shareBuffers};
    CompilerOptions none;
    for (const auto option : kSwitches) none.*option = false;
    std::vector<CompilerOptions> sets = {none};
    for (const auto option : kSwitches) sets.emplace_back(none).*option = true;
    sets.emplace_back();
    return sets;
}

bool AreNear(const Numbers& actual, const Numbers& expected) {
    return std::ranges::equal(actual, expected, [](double a, double b) { return a == b || std::abs(a - b) < 1e-12; });
}

}  // namespace

ProgramTest::ProgramTest() {
    SetCheckedMode(true);
    // With one thread a layout has one band, so its rows are in the order that sequence_layout.h draws.
    SetMaxNumCPUThreads(1);
}

Value ProgramTest::Input(Shape shape, Numbers numbers, Element element) {
    m_inputs[program.inputs.size()] = std::move(numbers);
    return program.AddInput({element, std::move(shape)});
}

Value ProgramTest::Layout(const std::vector<size_t>& lengths, std::vector<bool> starts) {
    const Value layout = program.AddInput(NewLayoutType(program, lengths.size()));
    starts.resize(lengths.size(), true);
    m_layouts[layout.Id()] = {lengths, std::move(starts)};
    return layout;
}

Dim ProgramTest::FreeSize(Index size) { return m_freeSizes.emplace(program.NewSymbol(), size).first->first; }

Program ProgramTest::WithOutput(const Value& value) const {
    Program copy = program;
    copy.AddOutput(copy.Get(value.Id()));
    return copy;
}

void ProgramTest::ExpectValue(const Value& value, const Numbers& expected) const {
    ExpectOutputsOf(WithOutput(value), {expected});
}

void ProgramTest::ExpectRefusal(const Value& value, const std::string& reason) const {
    ExpectThrows<std::invalid_argument>([&] { Execute(WithOutput(value), {}); }, reason);
}

void ProgramTest::ExpectOutputsOf(const Program& lowered, const std::vector<Numbers>& expected) const {
    const std::vector<CompilerOptions> sets = OptionSets();
    for (size_t set = 0; set < sets.size(); ++set) {
        const std::vector<Numbers> actual = Execute(lowered, sets[set]);
        ASSERT_TRUE(std::ranges::equal(actual, expected, AreNear))
            << "With set " << set << " of options, got " << testing::PrintToString(actual) << " for "
            << testing::PrintToString(expected) << " from\n"
            << Print(lowered);
    }
}

std::vector<Numbers> ProgramTest::Execute(const Program& lowered, CompilerOptions options) const {
    options.referenceBackEnd = true;
    SetCompilerOptions(options);
    const auto run = std::make_shared<runtime::Executable>(lowered, DeviceDescriptor::CPUDevice())->Begin();
    for (const auto& [symbol, size] : m_freeSizes) run->Bind(symbol, size);
    for (const auto& [value, layout] : m_layouts) run->SetLayout(value, layout.lengths, layout.starts);
    for (const auto& input : m_inputs) {
        WithElements(run->OwnInput(input.first), [&]<typename T>(std::span<T> elements) {
            ASSERT_EQ(elements.size(), input.second.size()) << "in input " << input.first;
            std::ranges::transform(input.second, elements.begin(), [](double x) { return static_cast<T>(x); });
        });
    }

    std::vector<size_t> all(lowered.outputCount);
    std::iota(all.begin(), all.end(), 0);
    run->RunForward();
    run->RunBackward(all);
    std::vector<Numbers> outputs;
    for (const size_t output : all)
        WithElements(run->Output(output),
                     [&](auto elements) { outputs.emplace_back(elements.begin(), elements.end()); });
    return outputs;
}

Lines ProgramTest::Kernels() const {
    Verify(program);
    Lines kernels;
    for (const Instruction& instruction : program.instructions) {
        const size_t loop = instruction.origin.loop;
        if (instruction.IsKernel())
            kernels.push_back((loop == kNone ? "" : std::to_string(loop) + ": ") + Describe(instruction.op));
    }
    return kernels;
}

}  // namespace CNTK::ir::test
