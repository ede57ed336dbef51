#include "data/io/path_finder.h"

#include <algorithm>
#include <mutex>

#include "core/error.h"
#include "data/io/words.h"

namespace CNTK::data {
namespace {

std::string WithSlashes(std::string path) {
    std::ranges::replace(path, '\\', '/');
    return path;
}

std::string Folded(const std::string& name) {
    std::string folded = WithSlashes(name);
    std::ranges::transform(folded, folded.begin(), AsciiLowerCase);
    return folded;
}

bool Exists(const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::exists(path, ignored);
}

}  // namespace

std::string ExpandListFolder(std::string path, const std::string& list) {
    constexpr std::string_view kListFolder = "...";
    if (!path.starts_with(kListFolder)) return path;
    const std::string folder = std::filesystem::path(list).parent_path();
    return path.replace(0, kListFolder.size(), folder.empty() ? "." : folder);
}

void LooseNames::Add(const std::string& name) { m_byFolded.emplace(Folded(name), name); }

std::string LooseNames::Find(const std::string& name) const {
    const auto [first, end] = m_byFolded.equal_range(Folded(name));
    if (first == end || std::any_of(first, end, [&](const auto& entry) { return entry.second == name; })) return name;
    if (const auto second = std::next(first); second != end) {
        const auto [one, other] = std::minmax(first->second, second->second);
        detail::Fail("'{}' could mean '{}' or '{}'. Spell it exactly.", name, one, other);
    }
    return first->second;
}

std::string PathFinder::Find(const std::string& path) {
    if (Exists(path)) return path;
    std::filesystem::path found;
    for (const std::filesystem::path& step : std::filesystem::path(WithSlashes(path))) {
        found /= Exists(found / step) ? step.string() : NamesIn(found.empty() ? "." : found).Find(step);
        if (!Exists(found)) return path;
    }
    return found;
}

const LooseNames& PathFinder::NamesIn(const std::filesystem::path& folder) {
    const std::lock_guard lock(m_listing);
    if (const auto known = m_folders.find(folder); known != m_folders.end()) return known->second;
    LooseNames names;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) names.Add(entry.path().filename());
    const detail::ForkDelay delay;
    return m_folders[folder] = std::move(names);
}

}  // namespace CNTK::data
