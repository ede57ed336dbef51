#include "cntk/generator.h"

#include <cmath>

#include "core/error.h"
#include "core/platform/floating_point.h"
#include "generate/search.h"

namespace CNTK {

using namespace detail;

namespace {

constexpr size_t kMaxBeams = 1024;

// Waiting for the other call could deadlock, since it may be this one's caller.
class Turn {
public:
    explicit Turn(Generator::Streams& streams) : m_isBusy(streams.isBusy) {
        if (m_isBusy.exchange(true))
            Throw<std::logic_error>("Generator: another call is using it. Give each thread its own.");
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { m_isBusy = false; }

private:
    platform::FloatingPointMode m_mode{platform::FloatingPointMode::Kind::Standard};
    std::atomic<bool>& m_isBusy;
};

void Check(const GenerationOptions& options) {
    if (!std::isfinite(options.temperature) || options.temperature < 0)
        Reject("Generator: the temperature must be 0 or more, not {}.", options.temperature);
    if (std::isnan(options.topP) || options.topP <= 0 || options.topP > 1)
        Reject("Generator: topP must be above 0 and at most 1, not {}.", options.topP);
    if (options.temperature == 0 && (options.topK > 0 || options.topP < 1))
        Reject("Generator: topK and topP limit what is drawn, so they need a temperature above 0.");
    if (options.beams == 0 || options.beams > kMaxBeams || !std::isfinite(options.lengthPenalty))
        Reject("Generator: it needs 1 to {} beams, and a finite length penalty.", kMaxBeams);
    if (options.beams > 1 && (options.temperature > 0 || options.onToken))
        Reject("Generator: beams take no temperature, and know their tokens only at the end.");
}

}  // namespace

Generator::Generator(const FunctionPtr& model, const DeviceDescriptor& device)
    : m_streams(std::make_unique<Streams>(model, device)) {}

Generator::~Generator() = default;

std::vector<Generator::Tokens> Generator::Generate(const std::vector<Tokens>& prompts, const GenerationOptions& options,
                                                   const Context& context) {
    const Turn turn(*m_streams);
    Check(options);
    if (options.maxTokens == 0) return std::vector<Tokens>(prompts.size());
    const auto search = options.beams > 1 ? generate::SearchBeams : generate::Sample;
    std::vector<Tokens> results = search(*m_streams, *m_streams->Start(prompts, context), options);
    m_streams->Clear();
    return results;
}

NDArrayViewPtr Generator::Start(const std::vector<Tokens>& prompts, const Context& context) {
    const Turn turn(*m_streams);
    return m_streams->Start(prompts, context);
}

NDArrayViewPtr Generator::Append(const std::vector<Tokens>& tokens) {
    const Turn turn(*m_streams);
    return m_streams->Append(tokens);
}

void Generator::Select(const std::vector<size_t>& streams) {
    const Turn turn(*m_streams);
    m_streams->Select(streams);
}

}  // namespace CNTK
