// The library's one copy of what a program may also take inline.
#include "cntk/definitions.h"

namespace CNTK {
namespace {

// Made at once, since a child that is forked while another thread makes it would wait for it for ever.
[[gnu::constructor(101)]] void MakeUnknownShape() { NDShape::Unknown(); }

}  // namespace
}  // namespace CNTK
