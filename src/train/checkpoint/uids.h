// Matching what a checkpoint stores under uids.
#pragma once

#include <cstdlib>
#include <string>
#include <utility>

namespace CNTK::train {

/// Uids differ from run to run, but they end in a serial number. Sorting by this key gives the order of creation,
/// which is the same in every run of a program.
inline std::pair<unsigned long long, std::wstring> CreationOrder(const std::wstring& uid) {
    const size_t digits = uid.find_last_not_of(L"0123456789") + 1;
    return {std::wcstoull(uid.c_str() + digits, nullptr, 10), uid};
}

}  // namespace CNTK::train
