# Programs written for CNTK compile as C++14.
set_target_properties(api_tests PROPERTIES CXX_STANDARD 14)

# This one takes the headers, but not the library.
add_executable(header_only "${CMAKE_CURRENT_LIST_DIR}/standalone/header_only.cpp")
set_target_properties(header_only PROPERTIES CXX_STANDARD 14)
target_include_directories(header_only PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_compile_options(header_only PRIVATE -O0)
add_dependencies(api_tests header_only)
add_test(NAME header_only COMMAND header_only)

if(MPI_CXX_FOUND)
    set_source_files_properties("${CMAKE_CURRENT_LIST_DIR}/training_test.cpp" PROPERTIES COMPILE_DEFINITIONS CNTK_HAS_MPI)
endif()
