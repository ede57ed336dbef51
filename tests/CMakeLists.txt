# One program per folder, and so per layer of the library.

find_package(GTest REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
cntk_compile_by_folder(test_support)
# An object of its own, so that a program with another main can leave it out.
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(test_support PUBLIC CNTK_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC cntk::core GTest::gtest)

# The time goes into compiling the tests, not into running them.
target_compile_options(test_support PUBLIC -O0)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*_test.cpp)
list(TRANSFORM tests REPLACE "/.*" "" OUTPUT_VARIABLE layers)
list(REMOVE_DUPLICATES layers)
foreach(layer IN LISTS layers)
    file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp ${layer}/*.c)
    add_executable(${layer}_tests ${sources})
    cntk_compile_by_folder(${layer}_tests)
    target_link_libraries(${layer}_tests PRIVATE test_support)
    add_test(NAME ${layer} COMMAND ${layer}_tests)
    include(${layer}/setup.cmake OPTIONAL)
endforeach()

add_subdirectory(docs)

# scripts/check-install builds this as a project of its own. It is here too so that lint knows how to compile it.
add_library(consumer OBJECT EXCLUDE_FROM_ALL consumer/consumer.cpp)
target_link_libraries(consumer PRIVATE cntk::core)

if(CNTK_SANITIZE)
    # These start MPI. Its libraries have no frame pointers, so only slow unwinding can tell its leaks from ours.
    set(suppressions "print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/open_mpi_leaks.txt")
    set_tests_properties(api distributed released PROPERTIES ENVIRONMENT "LSAN_OPTIONS=fast_unwind_on_malloc=0:${suppressions}")
    # This measures a process's memory, which the sanitizer would fill with what has been freed.
    set_tests_properties(tools PROPERTIES ENVIRONMENT "ASAN_OPTIONS=quarantine_size_mb=1")
endif()
