// Trains a small GPT on the bytes of any file, and then writes on from a prompt.
#include <fstream>
#include <random>

#include "cntk/modern.h"
#include "support/command.h"

using namespace CNTK;
using namespace CNTK::Layers;
using namespace examples;

namespace {

constexpr size_t kBytes = 256, kWidth = 128, kLength = 128, kMinibatch = 16;

using Text = std::vector<std::uint8_t>;

/// The scores of the next byte.
FunctionPtr Gpt(const Variable& bytes) {
    Variable x = PositionEmbedding(kLength)(Embedding(kWidth, {.entries = kBytes})(bytes));
    for (int layer = 0; layer < 4; ++layer)
        x = TransformerBlock(kWidth, {.attention = {.heads = 4, .causal = true}})(x);
    return Dense(kBytes)(LayerNormalization(x, Axis(0)));
}

void Train(const FunctionPtr& model, const Text& text, size_t steps) {
    const Variable bytes = model->Arguments().front(), next = InputVariable({}, DataType::UInt8, L"next");
    const LearnerPtr learner = AdamWLearner(model->Parameters(), 0.003);
    learner->SetRecipe({.maxGradientNorm = 1, .warmupSteps = steps / 20, .cosineSteps = steps});
    const TrainerPtr trainer =
        CreateTrainer(model, CrossEntropy(model, next), {learner}, {CreateTerminalProgressWriter()});

    const size_t length = std::min(kLength, text.size() - 1);
    std::mt19937_64 random(1);
    for (size_t step = 1; step <= steps; ++step) {
        std::vector<Text> given, wanted;
        while (given.size() < kMinibatch) {
            const std::uint8_t* start = &text[random() % (text.size() - length)];
            given.emplace_back(start, start + length);
            wanted.emplace_back(start + 1, start + length + 1);
        }
        const auto value = [](const std::vector<Text>& passages) {
            return Value::Create(NDShape(), passages, DeviceDescriptor::UseDefaultDevice());
        };
        trainer->TrainMinibatch({{bytes, value(given)}, {next, value(wanted)}}, /*sweepEnd=*/false);
        if (step % 100 == 0 || step == steps) trainer->SummarizeTrainingProgress();
    }
}

/// Fills the rest of the length that the model has positions for.
std::string Continue(const FunctionPtr& model, const std::string& prompt, double temperature) {
    const Text bytes(prompt.begin(), prompt.end());
    const Generator::Tokens tokens = Generator(model).Generate(
        {{bytes.begin(), bytes.end()}}, {.maxTokens = kLength - bytes.size(), .temperature = temperature})[0];
    return prompt + std::string(tokens.begin(), tokens.end());
}

}  // namespace

int main(int argc, char** argv) {
    std::filesystem::path file;
    std::string prompt = "The ";
    int steps = 1000;
    double temperature = 0.7;
    CLI::App app("Trains a GPT on the bytes of a file, and continues a prompt.");
    app.add_option("text", file, "The file to learn from")->required()->check(CLI::ExistingFile);
    app.option_defaults()->always_capture_default();
    app.add_option("--steps", steps, "Minibatches to train on")->check(kPositive);
    app.add_option("--prompt", prompt, "The start of the sample");
    app.add_option("--temperature", temperature, "0 takes the likeliest byte")->check(CLI::NonNegativeNumber);

    return Run(app, argc, argv, [&] {
        std::ifstream stream(file, std::ios::binary);
        const Text text(std::istreambuf_iterator<char>(stream), {});
        if (text.size() < 2) throw std::runtime_error(fmt::format("{} has too little to learn from.", file.string()));
        if (prompt.empty() || prompt.size() >= kLength)
            throw std::runtime_error(fmt::format("the prompt must have 1 to {} bytes.", kLength - 1));

        const FunctionPtr model = Gpt(InputVariable({}, DataType::UInt8, L"bytes"));
        Train(model, text, steps);
        fmt::print("{}\n", Continue(model, prompt, temperature));
    });
}
