// For the few globals of the library that need a constructor.
#pragma once

/// Constructs a global before the program's own, which may use the library. With static linking they would come first.
#define CNTK_EARLY [[gnu::init_priority(200)]]
