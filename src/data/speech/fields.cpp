#include "data/speech/fields.h"

#include <filesystem>

#include "data/io/words.h"

namespace CNTK::data {

std::string_view Stripped(std::string_view text) {
    while (!text.empty() && IsBlank(text.front())) text.remove_prefix(1);
    while (!text.empty() && IsBlank(text.back())) text.remove_suffix(1);
    return text;
}

std::string_view TakeColumn(std::string_view& text) {
    text = Stripped(text);
    const std::string_view column(text.begin(), std::ranges::find_if(text, IsBlank));
    text.remove_prefix(column.size());
    return column;
}

std::string_view WithoutExtension(std::string_view name) {
    const size_t last = name.find_last_of("./\\");
    return last != std::string_view::npos && name[last] == '.' ? name.substr(0, last) : name;
}

std::string ListedPath(std::string_view path, const std::string& list) {
    constexpr std::string_view kListFolder = "...";
    std::string resolved(path);
    std::ranges::replace(resolved, '\\', '/');  // Many lists were written on Windows.
    if (!path.starts_with(kListFolder)) return resolved;
    const std::string folder = std::filesystem::path(list).parent_path();
    return resolved.replace(0, kListFolder.size(), folder.empty() ? "." : folder);
}

Reference::Reference(std::string_view row) : path(Stripped(row)) {
    if (path.find('=') != std::string_view::npos) name = Stripped(TakeThrough(path, '='));
    if (const size_t bracket = path.rfind('['); bracket != std::string_view::npos && path.ends_with(']')) {
        place = Stripped(path.substr(bracket + 1, path.size() - bracket - 2));
        path = path.substr(0, bracket);
    }
    path = Stripped(path);
}

}  // namespace CNTK::data
