# The `cntk` command. Models and data go through the public API; files, text and progress through the library's plumbing.

find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cntk ${sources})
cntk_compile_by_folder(cntk)
target_compile_definitions(cntk PRIVATE CNTK_TOOL_VERSION="${PROJECT_VERSION}")
target_include_directories(cntk PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(cntk SYSTEM PRIVATE "${CNTK_FMT_INCLUDE}")
target_link_libraries(cntk PRIVATE cntk::core CLI11::CLI11 ${CNTK_FMT})

# A shared library hides its plumbing, so the command compiles those files too. None of them may have global state.
if(BUILD_SHARED_LIBS)
    set(plumbing core/error.cpp core/progress_bar.cpp core/text.cpp
        core/platform/files.cpp core/platform/locale.cpp core/platform/terminal.cpp
        data/ctf/ctf_scanner.cpp data/io/data_file.cpp data/io/row_reader.cpp serialize/files.cpp)
    list(TRANSFORM plumbing PREPEND "${PROJECT_SOURCE_DIR}/src/")
    add_library(cntk_plumbing OBJECT ${plumbing})
    cntk_compile_by_folder(cntk_plumbing)
    set_target_properties(cntk_plumbing PROPERTIES CXX_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)
    target_include_directories(cntk_plumbing PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
    target_include_directories(cntk_plumbing SYSTEM PRIVATE "${CNTK_FMT_INCLUDE}")
    target_link_libraries(cntk PRIVATE cntk_plumbing)
endif()

file(RELATIVE_PATH library_folder "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(cntk PROPERTIES INSTALL_RPATH "$ORIGIN/${library_folder}")
install(TARGETS cntk)
