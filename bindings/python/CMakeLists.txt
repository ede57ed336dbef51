# The package `cntk`. Its extension uses the public headers only, and the library lies beside it.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS NB_DOMAIN cntk ${sources})
cntk_compile_by_folder(_core)
target_link_libraries(_core PRIVATE cntk::core)
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/lib")

# Only `--component python` installs these. A wheel holds no links, so the library gets the name by which it is loaded.
set(only COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS _core LIBRARY DESTINATION cntk ${only})
install(FILES _cntk_py.py DESTINATION . ${only})
install(FILES "$<TARGET_FILE:cntkcore>" DESTINATION cntk/lib RENAME "$<TARGET_SONAME_FILE_NAME:cntkcore>" ${only})
install(TARGETS cntk RUNTIME DESTINATION cntk/bin ${only})
foreach(module IN ITEMS blas cuda mpi)
    if(TARGET cntkcore-${module})
        install(TARGETS cntkcore-${module} LIBRARY DESTINATION cntk/lib ${only})
    endif()
endforeach()
