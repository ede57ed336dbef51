#include "vowels/corpus.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <random>

namespace examples {
namespace {

struct Vowel {
    const char* name;
    std::array<double, 2> formants;  ///< In hertz.
};

constexpr std::array<Vowel, kVowels> kInventory = {{{"iy", {280, 2250}},
                                                    {"ih", {400, 1950}},
                                                    {"eh", {550, 1800}},
                                                    {"ae", {700, 1650}},
                                                    {"aa", {720, 1100}},
                                                    {"ao", {580, 860}},
                                                    {"uh", {450, 1050}},
                                                    {"uw", {300, 870}}}};
constexpr size_t kVowelsPerUtterance = 20;
constexpr std::uint32_t kFramePeriod = 100000;  // 10 ms, in HTK's units of 100 ns.

void AppendBigEndian(std::string& bytes, std::uint32_t number, int width = 4) {
    for (int byte = width - 1; byte >= 0; --byte) bytes += static_cast<char>(number >> (8 * byte));
}

void AppendFrame(std::string& bytes, const Vowel& vowel, double speaker, std::mt19937& random) {
    constexpr double kBandsPerOctave = 6, kLowestBand = 200, kNoise = 0.7;
    std::normal_distribution<double> noise(0, kNoise);
    for (size_t band = 0; band < kBands; ++band) {
        double energy = noise(random);
        for (const double formant : vowel.formants) {
            const double peak = kBandsPerOctave * std::log2(speaker * formant / kLowestBand);
            energy += std::exp(-std::pow(static_cast<double>(band) - peak, 2) / 2);
        }
        AppendBigEndian(bytes, std::bit_cast<std::uint32_t>(static_cast<float>(energy)));
    }
}

std::string Header(size_t frames) {
    constexpr std::uint32_t kFilterBank = 7;
    std::string header;
    AppendBigEndian(header, frames);
    AppendBigEndian(header, kFramePeriod);
    AppendBigEndian(header, kBands * sizeof(float), 2);
    AppendBigEndian(header, kFilterBank, 2);
    return header;
}

void Write(const std::filesystem::path& path, const std::string& bytes) {
    if (!(std::ofstream(path, std::ios::binary) << bytes << std::flush))
        throw std::runtime_error(fmt::format("'{}' cannot be written.", path.string()));
}

}  // namespace

void WriteStateList(const std::filesystem::path& path) {
    std::string list;
    for (const Vowel& vowel : kInventory) list += fmt::format("{}\n", vowel.name);
    Write(path, list);
}

size_t WriteUtterances(const std::filesystem::path& folder, const std::string& name, size_t count, unsigned seed) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<double> speakers(0.95, 1.05);
    std::uniform_int_distribution<size_t> vowels(0, kVowels - 1), durations(8, 20);
    std::string frames, script, labels = "#!MLF!#\n";
    size_t total = 0;
    for (size_t utterance = 0; utterance < count; ++utterance) {
        const double speaker = speakers(random);
        labels += fmt::format("\"{}{}.lab\"\n", name, utterance);
        size_t length = 0;
        for (size_t i = 0; i < kVowelsPerUtterance; ++i) {
            const Vowel& vowel = kInventory[vowels(random)];
            const size_t end = length + durations(random);
            labels += fmt::format("{} {} {}\n", length * kFramePeriod, end * kFramePeriod, vowel.name);
            for (; length < end; ++length) AppendFrame(frames, vowel, speaker, random);
        }
        labels += ".\n";
        script += fmt::format("{0}{1}.fbank=.../{0}.htk[{2},{3}]\n", name, utterance, total, total + length - 1);
        total += length;
    }
    Write(folder / (name + ".htk"), Header(total) + frames);
    Write(folder / (name + ".scp"), script);
    Write(folder / (name + ".mlf"), labels);
    return total;
}

}  // namespace examples
