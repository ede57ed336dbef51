# A library of one user-defined Function, for RegisterNativeUserFunction to open.
add_library(native_scale MODULE "${CMAKE_CURRENT_LIST_DIR}/native/scale.cpp")
target_link_libraries(native_scale PRIVATE cntk::core)
add_dependencies(serialize_tests native_scale)

target_compile_definitions(serialize_tests PRIVATE NATIVE_SCALE="$<TARGET_FILE:native_scale>")
