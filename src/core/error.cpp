#include "core/error.h"

#include <cstdarg>
#include <filesystem>
#include <typeinfo>

#include "cntk/error.h"
#include "core/platform/locale.h"

namespace CNTK {

template <typename E>
void ThrowFormatted(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const std::string message = platform::FormatAsUtf8(format, arguments);
    va_end(arguments);
    throw E(message);
}

template void ThrowFormatted<std::runtime_error>(const char*, ...);
template void ThrowFormatted<std::logic_error>(const char*, ...);
template void ThrowFormatted<std::invalid_argument>(const char*, ...);

Internal::ReferenceCount::~ReferenceCount() = default;

bool detail::IsLibraryError(const std::exception& error) {
    const std::type_info& type = typeid(error);
    return type == typeid(std::invalid_argument) || type == typeid(std::logic_error) ||
           type == typeid(std::out_of_range) || type == typeid(std::length_error) ||
           type == typeid(std::runtime_error) || type == typeid(std::filesystem::filesystem_error);
}

void detail::RethrowWithContext(const std::string& context) {
    try {
        throw;
    } catch (const std::exception& error) {
        if (!IsLibraryError(error)) throw;
        if (dynamic_cast<const std::invalid_argument*>(&error)) Reject("{}: {}", context, error.what());
        if (dynamic_cast<const std::logic_error*>(&error)) Throw<std::logic_error>("{}: {}", context, error.what());
        Fail("{}: {}", context, error.what());
    }
}

void detail::ReportDefect(const std::source_location& where) {
    Throw<std::logic_error>("A defect in libcntkcore, at {}:{}. Please report it.", where.file_name(), where.line());
}

}  // namespace CNTK
