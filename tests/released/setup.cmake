# At a release that changes a format, `write_released tests/released/files/COMMIT` adds that release's files.
add_executable(write_released EXCLUDE_FROM_ALL released/writer/main.cpp released/runs.cpp)
target_link_libraries(write_released PRIVATE test_support)

if(MPI_CXX_FOUND)
    target_compile_definitions(released_tests PRIVATE CNTK_HAS_MPI)
    target_compile_definitions(write_released PRIVATE CNTK_HAS_MPI)
endif()
