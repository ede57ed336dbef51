# The `cntk` command, built on the public API alone.

find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cntk ${sources})
cntk_compile_by_folder(cntk)
target_compile_definitions(cntk PRIVATE CNTK_TOOL_VERSION="${PROJECT_VERSION}")
target_include_directories(cntk SYSTEM PRIVATE "${CNTK_FMT_INCLUDE}")
target_link_libraries(cntk PRIVATE cntk::core CLI11::CLI11 ${CNTK_FMT})

file(RELATIVE_PATH library_folder "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(cntk PROPERTIES INSTALL_RPATH "$ORIGIN/${library_folder}")
install(TARGETS cntk)
