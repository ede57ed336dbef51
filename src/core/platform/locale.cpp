#include "core/platform/locale.h"

#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "core/immortal.h"

namespace CNTK::platform {

std::string FormatAsUtf8(const char* format, std::va_list arguments) {
    // In the C locale, printf gives up on a wide string that is not ASCII.
    const locale_t utf8 = detail::Immortal([] { return newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr); });
    const locale_t previous = uselocale(utf8);
    char* text = nullptr;
    const bool formatted = vasprintf(&text, format, arguments) >= 0;
    uselocale(previous);
    const std::unique_ptr<char, void (*)(void*)> owner(formatted ? text : nullptr, std::free);
    return formatted ? text : format;
}

}  // namespace CNTK::platform
