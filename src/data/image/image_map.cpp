#include "data/image/image_map.h"

#include <array>
#include <charconv>
#include <filesystem>

#include "core/error.h"
#include "data/image/image.h"

namespace CNTK::data {
namespace {

using detail::Fail;

constexpr size_t kMaxPathBytes = 4096;

/// Blanks at the end, which spreadsheets and Windows leave, are dropped.
std::vector<std::string_view> SplitAtTabs(std::string_view row) {
    constexpr size_t kTooMany = 4;
    while (IsBlank(row.back())) row.remove_suffix(1);
    std::vector<std::string_view> fields;
    while (!row.empty() && fields.size() < kTooMany) fields.push_back(TakeThrough(row, '\t'));
    return fields;
}

/// A key that is not a number can only match the same text in another map.
std::uint64_t ParseKey(std::string_view text) {
    std::uint64_t key = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), key);
    return error == std::errc() && end == text.end() ? key : std::hash<std::string_view>()(text);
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
        m_entries.push_back(detail::WithContext([&] { return Parse(*row, classes); },
                                                [&] { return LocateLine(path, row->extent.line); }));
    if (m_entries.empty()) Fail("'{}' is empty.", path);
}

std::string ImageMap::Locate(const Entry& entry) const {
    const std::string line = LocateLine(m_file.Path(), entry.image.line);
    return m_isBase64 ? line : fmt::format("{}, image '{}'", line, PathOf(entry));
}

std::string ImageMap::Fetch(const Entry& entry) {
    if (m_isBase64) return DecodeBase64(m_file.Read(entry.image.begin, entry.image.end));
    const std::string path = PathOf(entry);
    // A name such as "logo@2x.png" is an ordinary file's.
    if (const size_t at = std::min(path.find("@/"), path.find("@\\"));
        at != std::string::npos && !std::filesystem::is_directory(path.substr(0, at + 1))) {
        std::string member = path.substr(at + 2);
        std::ranges::replace(member, '\\', '/');
        return Archive(path.substr(0, at)).Read(member, kMaxImageFileBytes);
    }
    const DataFile file(path);
    CheckImageFileSize(file.Size());
    return file.Read(0, file.Size());
}

ImageMap::Entry ImageMap::Parse(const Row& row, size_t classes) const {
    const std::vector<std::string_view> fields = SplitAtTabs(row.text);
    if (fields.size() != 2 && fields.size() != 3)
        Fail("a row has an optional key, {}, with tabs between them.",
             m_isBase64 ? "a class and base64" : "a path and a class");
    std::string_view image = fields[fields.size() - 2], label = fields.back();
    if (m_isBase64) std::swap(image, label);
    if (!m_isBase64 && image.size() > kMaxPathBytes) Fail("the path is longer than {} bytes.", kMaxPathBytes);

    const size_t begin = row.extent.begin + (image.data() - row.text.data());
    Entry entry{.key = fields.size() == 3 ? ParseKey(fields.front()) : row.extent.line - 1,
                .image = {begin, begin + image.size(), row.extent.line}};
    label = {std::ranges::find_if_not(label, IsBlank), label.end()};
    if (std::from_chars(label.begin(), label.end(), entry.label).ec != std::errc() || entry.label >= classes)
        Fail("the class must be a whole number below {}, not {}.", classes, Quote(label));
    return entry;
}

std::string ImageMap::PathOf(const Entry& entry) const {
    constexpr std::string_view kMapFolder = "...";
    std::string path = m_file.Read(entry.image.begin, entry.image.end);
    if (!path.starts_with(kMapFolder)) return path;
    const std::string folder = std::filesystem::path(m_file.Path()).parent_path();
    return path.replace(0, kMapFolder.size(), folder.empty() ? "." : folder);
}

ZipArchive& ImageMap::Archive(const std::string& path) {
    const std::lock_guard lock(m_opening);
    if (const auto found = m_archives.find(path); found != m_archives.end()) return *found->second;
    auto archive = std::make_unique<ZipArchive>(path);
    const detail::ForkDelay delay;
    return *(m_archives[path] = std::move(archive));
}

}  // namespace CNTK::data
