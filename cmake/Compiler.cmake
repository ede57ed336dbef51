# How every target of this project is compiled.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# -O3 only costs build time outside the kernels, which ask for it themselves.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# A project that includes this one and names no build type still wants a fast library.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    add_compile_options(-O2)
endif()

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
# Clang takes std::stable_sort of libstdc++ 12 for our own use of a deprecated function.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
# From 13 on, GCC suspects every reference that a lookup returns for a temporary key.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    add_compile_options(-Wno-dangling-reference)
endif()
if(CNTK_WARNINGS_AS_ERRORS)
    add_compile_options(-Werror)
endif()

find_program(CNTK_CCACHE ccache)
if(CNTK_CCACHE AND PROJECT_IS_TOP_LEVEL)
    set(CMAKE_CXX_COMPILER_LAUNCHER "${CNTK_CCACHE}")
endif()
