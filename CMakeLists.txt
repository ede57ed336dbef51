cmake_minimum_required(VERSION 3.22)
project(cntkcore VERSION 0.2.0 DESCRIPTION "A compiled deep-learning library with CNTK 2.7's API" LANGUAGES C CXX)

option(CNTK_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CNTK_BUILD_EXAMPLES "Build the examples and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(CNTK_BUILD_TOOL "Build the cntk command" ${PROJECT_IS_TOP_LEVEL})
option(CNTK_BUILD_PYTHON "Build the Python package's extension; needs nanobind. pip turns it on" OFF)
option(CNTK_BUILD_FUZZERS "Build the fuzzers of the file parsers; needs Clang" OFF)
option(CNTK_CUDA "Build the module for NVIDIA GPUs, if CUDA 13 and cuDNN 9 are found" ON)
option(CNTK_UNITY_BUILD "Compile the files of a folder as one: quicker from scratch, slower after a small change" ON)
option(CNTK_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(CNTK_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# Not an option(), which would change the default of a project that includes this one.
if(NOT DEFINED BUILD_SHARED_LIBS)
    set(BUILD_SHARED_LIBS ON)
endif()

# A static library is linked with the program's own dependencies, and a project that includes this one chooses its own.
include(CMakeDependentOption)
find_program(CNTK_APT apt-get)
cmake_dependent_option(CNTK_PRIVATE_DEPENDENCIES "Hide copies of protobuf and the like inside the library; needs apt"
    ${PROJECT_IS_TOP_LEVEL} "BUILD_SHARED_LIBS;CNTK_APT" OFF)
if(PROJECT_IS_TOP_LEVEL AND BUILD_SHARED_LIBS AND NOT CNTK_APT)
    message(WARNING "Without apt, the system's shared protobuf and the like are linked. Programs must use the same ones.")
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME core)
include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Sanitizers.cmake)
include(cmake/Unity.cmake)
include(third_party/Dependencies.cmake)

add_subdirectory(src)
include(cmake/Install.cmake)

if(CNTK_BUILD_TOOL OR CNTK_BUILD_TESTS OR CNTK_BUILD_PYTHON)
    add_subdirectory(tools)
endif()

if(CNTK_BUILD_PYTHON)
    add_subdirectory(bindings/python)
endif()

if(CNTK_BUILD_EXAMPLES)
    add_subdirectory(examples)
    add_subdirectory(benchmarks)
endif()

if(CNTK_BUILD_FUZZERS OR CNTK_BUILD_TESTS)
    add_subdirectory(fuzz)
endif()

if(CNTK_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Package.cmake)
endif()
