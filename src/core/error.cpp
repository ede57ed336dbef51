#include "core/error.h"

#include <clocale>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "cntk/error.h"

namespace CNTK {

template <typename E>
void ThrowFormatted(const char* format, ...) {
    // In the C locale, printf gives up on a wide string that is not ASCII.
    static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t previous = uselocale(kUtf8);
    va_list arguments;
    va_start(arguments, format);
    char* text = nullptr;
    const bool formatted = vasprintf(&text, format, arguments) >= 0;
    va_end(arguments);
    uselocale(previous);
    const std::unique_ptr<char, void (*)(void*)> owner(formatted ? text : nullptr, std::free);
    throw E(formatted ? text : format);
}

template void ThrowFormatted<std::runtime_error>(const char*, ...);
template void ThrowFormatted<std::logic_error>(const char*, ...);
template void ThrowFormatted<std::invalid_argument>(const char*, ...);

Internal::ReferenceCount::~ReferenceCount() = default;

void detail::RethrowWithContext(const std::string& context) {
    try {
        throw;
    } catch (const std::invalid_argument& error) {
        Reject("{}: {}", context, error.what());
    } catch (const std::logic_error& error) {
        Throw<std::logic_error>("{}: {}", context, error.what());
    } catch (const std::exception& error) {
        Fail("{}: {}", context, error.what());
    }
}

void detail::ReportDefect(const std::source_location& where) {
    Throw<std::logic_error>("A defect in libcntkcore, at {}:{}. Please report it.", where.file_name(), where.line());
}

}  // namespace CNTK
