# These tests need internal symbols, so they link the objects of the layers below the graph in place of the library.
# That they link at all proves that those layers stand alone.

set(standalone "core|ir|backend|compiler|runtime|device_source")
target_sources(compiler_tests PRIVATE "$<FILTER:$<TARGET_OBJECTS:cntkcore>,INCLUDE,(\\.dir[./]+|/unity_)(${standalone})[./_]>")
add_dependencies(compiler_tests cntkcore)
set_property(TARGET compiler_tests PROPERTY LINK_LIBRARIES GTest::gtest_main "$<TARGET_PROPERTY:cntkcore,LINK_LIBRARIES>")
target_include_directories(compiler_tests PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
target_compile_options(compiler_tests PRIVATE -O0)
