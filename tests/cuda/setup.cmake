# Runs these tests, and those of the operators, networks and training, again on a simulated GPU.

target_link_libraries(cuda_tests PRIVATE ${CMAKE_DL_LIBS})
if(NOT TARGET cntkcore-cuda)
    return()
endif()

file(GLOB simulator_sources CONFIGURE_DEPENDS cuda/simulator/*.cpp)
add_library(simulated_gpu SHARED ${simulator_sources}
    "$<FILTER:$<TARGET_OBJECTS:cntkcore>,INCLUDE,(\\.dir[./]+|/unity_)(core|ir|backend.(reference|windows))[./_]>")
cntk_compile_by_folder(simulated_gpu)
add_dependencies(simulated_gpu cntkcore)
add_dependencies(cuda_tests simulated_gpu)
set_target_properties(simulated_gpu PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY simulator)
target_include_directories(simulated_gpu PRIVATE . "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(simulated_gpu PRIVATE CNTK_HOST_COMPILER="${CMAKE_CXX_COMPILER}")
target_link_libraries(simulated_gpu PRIVATE cntk_cuda_libraries Threads::Threads fmt::fmt ${CMAKE_DL_LIBS})
target_link_options(simulated_gpu PRIVATE "LINKER:--no-undefined,--no-as-needed"
    "LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/simulator/exports.map")

# Thousands of new kernels, or of training steps, would take the simulator many minutes.
set(too_long "RandomGraphs.*:SteadyState.*:HalfOperators.MatchDouble:SecondOrder.EveryOperator*:LongAttention.*")
foreach(simulated IN ITEMS cuda generate ops network train)
    add_test(NAME ${simulated}_simulated COMMAND ${simulated}_tests "--gtest_filter=-${too_long}")
    set_tests_properties(${simulated}_simulated PROPERTIES
        ENVIRONMENT CNTK_TEST_DEVICE=gpu
        ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:simulated_gpu>")
endforeach()
