#include "data/image/image_map.h"

#include <array>
#include <filesystem>

#include "core/error.h"
#include "data/image/image.h"
#include "data/io/numbers.h"

namespace CNTK::data {
namespace {

using detail::Fail;

constexpr size_t kMaxPathBytes = 4096;

/// A key that is not a whole number can only match the same text in another map.
std::uint64_t ParseKey(const std::string& text) {
    return ParseWholeNumber(text).value_or(std::hash<std::string>()(text));
}

std::string DecodeBase64(std::string_view text) {
    constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<int, 256> values;
    values.fill(-1);
    for (int value = 0; const unsigned char digit : kDigits) values[digit] = value++;

    std::string bytes;
    unsigned bits = 0, count = 0;
    for (const unsigned char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
        if (values[digit] < 0) Fail("the image has the character {:#04x}, which is not base64.", digit);
        bits = bits << 6 | values[digit];
        count += 6;
        if (count < 8) continue;
        count -= 8;
        bytes.push_back(static_cast<char>(bits >> count));
    }
    return bytes;
}

}  // namespace

ImageMap::ImageMap(const std::string& path, size_t classes, bool isBase64) : m_file(path), m_isBase64(isBase64) {
    RowReader rows(m_file, WholeText(m_file));
    while (const std::optional<Row> row = rows.Next())
        detail::WithContext([&] { AddRow(*row, classes); }, [&] { return LocateLine(path, row->extent.line); });
    if (m_entries.empty()) Fail("'{}' is empty.", path);
}

std::string ImageMap::Locate(const Entry& entry) const {
    const std::string line = LocateLine(m_file.Path(), entry.image.line);
    return m_isBase64 ? line : fmt::format("{}, image '{}'", line, PathOf(entry));
}

std::string ImageMap::Fetch(const Entry& entry) {
    if (m_isBase64) return DecodeBase64(Unquoted(m_file.Read(entry.image.begin, entry.image.end)));
    const std::string path = PathOf(entry);
    // A name such as "logo@2x.png" is an ordinary file's.
    if (const size_t at = std::min(path.find("@/"), path.find("@\\"));
        at != std::string::npos && !std::filesystem::is_directory(path.substr(0, at + 1))) {
        std::string member = path.substr(at + 2);
        std::ranges::replace(member, '\\', '/');
        return Archive(m_paths.Find(path.substr(0, at))).Read(member, kMaxImageFileBytes);
    }
    const DataFile file(m_paths.Find(path));
    CheckImageFileSize(file.Size());
    return file.Read(0, file.Size());
}

void ImageMap::AddRow(const Row& row, size_t classes) {
    const std::optional<MapRow> parts = SplitMapRow(row.text, m_isBase64, /*mayBeHeading=*/m_entries.empty());
    if (!parts) return;
    if (!m_isBase64 && parts->image.size() > kMaxPathBytes) Fail("the path is longer than {} bytes.", kMaxPathBytes);
    const std::optional<std::uint64_t> label = ParseWholeNumber(Unquoted(parts->label));
    if (!label || *label >= classes)
        Fail("the class must be a whole number below {}, not {}.", classes, Quote(parts->label));

    const size_t begin = row.extent.begin + (parts->image.data() - row.text.data());
    m_hasKeys |= !parts->key.empty();
    m_entries.push_back({.key = parts->key.empty() ? m_entries.size() : ParseKey(Unquoted(parts->key)),
                         .label = *label,
                         .image = {begin, begin + parts->image.size(), row.extent.line}});
}

std::string ImageMap::PathOf(const Entry& entry) const {
    return ExpandListFolder(Unquoted(m_file.Read(entry.image.begin, entry.image.end)), m_file.Path());
}

ZipArchive& ImageMap::Archive(const std::string& path) {
    const std::lock_guard lock(m_opening);
    if (const auto found = m_archives.find(path); found != m_archives.end()) return *found->second;
    auto archive = std::make_unique<ZipArchive>(path);
    const detail::ForkDelay delay;
    return *(m_archives[path] = std::move(archive));
}

}  // namespace CNTK::data
