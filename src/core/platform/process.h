// Which process this is.
#pragma once

#include <cstdint>

namespace CNTK::platform {

/// The number by which the system knows it.
long ProcessId();

/// 1 in the process that loaded the library, and in a forked child one more than in its parent. An object that notes
/// it can tell later that its threads stayed behind. A process id would not do, since a descendant may get it again.
std::uint32_t ForkGeneration();

}  // namespace CNTK::platform
