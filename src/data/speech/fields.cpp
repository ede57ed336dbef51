#include "data/speech/fields.h"

#include "data/io/path_finder.h"
#include "data/io/words.h"

namespace CNTK::data {

std::string_view TakeColumn(std::string_view& text) {
    text = WithoutOuterBlanks(text);
    const std::string_view column(text.begin(), std::ranges::find_if(text, IsBlank));
    text.remove_prefix(column.size());
    return column;
}

std::string_view WithoutExtension(std::string_view name) {
    const size_t last = name.find_last_of("./\\");
    return last != std::string_view::npos && name[last] == '.' ? name.substr(0, last) : name;
}

std::string ListedPath(std::string_view path, const std::string& list) {
    std::string resolved(path);
    std::ranges::replace(resolved, '\\', '/');  // Many lists were written on Windows.
    return ExpandListFolder(std::move(resolved), list);
}

Reference::Reference(std::string_view row) : path(WithoutOuterBlanks(row)) {
    if (path.find('=') != std::string_view::npos) name = WithoutOuterBlanks(TakeThrough(path, '='));
    if (const size_t bracket = path.rfind('['); bracket != std::string_view::npos && path.ends_with(']')) {
        place = WithoutOuterBlanks(path.substr(bracket + 1, path.size() - bracket - 2));
        path = path.substr(0, bracket);
    }
    path = WithoutOuterBlanks(path);
}

}  // namespace CNTK::data
