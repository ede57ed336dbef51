#include "core/error.h"
#include "data/speech/mlf.h"

namespace CNTK::data {
namespace {

/// Takes fields from the front of the extent.
template <typename Field>
std::vector<Field> TakeFields(const DataFile& file, TextExtent& extent, size_t count) {
    const size_t bytes = count * sizeof(Field);
    if (bytes > extent.end - extent.begin) detail::Fail("the file ends in the middle of an utterance.");
    std::vector<Field> fields(count);
    file.ReadInto({reinterpret_cast<char*>(fields.data()), bytes}, extent.begin);
    extent.begin += bytes;
    return fields;
}

class BinaryFormat final : public MlfFormat {
public:
    explicit BinaryFormat(size_t classes) : m_classes(classes) {}

    TextExtent Body(const DataFile& file) const override {
        constexpr std::string_view kStart("MLF\2\0", 5);
        const std::string start = file.Read(0, std::min(kStart.size(), file.Size()));
        if (start != kStart)
            detail::Fail("'{}' is not a binary MLF of version 2.{}", file.Path(),
                         start.starts_with("#!MLF") ? " It is for HTKMLFDeserializer." : "");
        return {kStart.size(), file.Size(), 0};
    }

    void Scan(const DataFile& file, const TextExtent& extent, Diagnostics&, const Visitor& visit) const override {
        for (TextExtent rest = extent; rest.begin < rest.end;) {
            Alignment alignment{.name = {}, .extent = rest};
            detail::WithContext([&] { Take(file, rest, alignment); },
                                [&] { return LocateAlignment(file.Path(), alignment.extent); });
            alignment.extent.end = rest.begin;
            visit(alignment);
        }
    }

private:
    void Take(const DataFile& file, TextExtent& rest, Alignment& alignment) const {
        struct Run {
            std::uint16_t label, frames;
        };
        const std::vector name = TakeFields<char>(file, rest, TakeFields<std::uint16_t>(file, rest, 1).front());
        alignment.name.assign(name.begin(), name.end());
        const size_t frames = TakeFields<std::uint32_t>(file, rest, 1).front();
        for (const Run run : TakeFields<Run>(file, rest, TakeFields<std::uint16_t>(file, rest, 1).front()))
            alignment.Append({run.label, run.frames}, m_classes);
        if (alignment.frames != frames)
            detail::Fail("the utterance {} announces {} frames, but its runs have {}.", Quote(alignment.name), frames,
                         alignment.frames);
    }

    size_t m_classes;
};

}  // namespace

std::unique_ptr<MlfFormat> BinaryMlf(size_t classes) { return std::make_unique<BinaryFormat>(classes); }

}  // namespace CNTK::data
