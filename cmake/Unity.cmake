# Most of the compiler's time, and the linter's, goes into the standard headers. A folder's files are therefore compiled
# as one, and so must not define the same name twice, even in anonymous namespaces.

function(cntk_compile_by_folder target)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ${CNTK_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
    # GCC takes each of the files for a header, and warns of its anonymous types.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)

    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
        cmake_path(GET source PARENT_PATH folder)
        cmake_path(IS_PREFIX PROJECT_BINARY_DIR "${folder}" is_generated)
        if(NOT is_generated)
            cmake_path(RELATIVE_PATH folder)
            string(MAKE_C_IDENTIFIER "${folder}" group)
            set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}_folder")
        endif()
    endforeach()
endfunction()
