# Compiles the manual's C++ and C samples, and runs those that are programs. A block's opening fence says what it is:
#
#   ```cpp              statements, which may use the names in given.h
#   ```cpp definitions  the same, but outside any function
#   ```cpp NAME.cpp     all of a program, or its next part; likewise ```c NAME.c
#   ```text NAME.cpp    lines that this program must print
#
# A page's programs run in its order and in one folder, so each finds the files that the earlier ones wrote.

# Takes the first block out of `text`, and sets its `code`, its first `line` and its `fence`, which is empty at the end.
macro(take_block)
    set(fence "")
    if(text MATCHES "```([a-z][^\n]*)\n(([^`]|`[^`])*)```")
        set(fence "${CMAKE_MATCH_1}")
        set(code "${CMAKE_MATCH_2}")
        string(FIND "${text}" "```${fence}\n" start)
        string(SUBSTRING "${text}" 0 ${start} before)
        string(REGEX REPLACE "[^\n]" "" newlines "${before}")
        string(LENGTH "${newlines}" line)
        math(EXPR line "${line} + 2")
        # Keeping the newlines keeps the later blocks' line numbers.
        math(EXPR start "${start} + 3")
        string(SUBSTRING "${text}" ${start} -1 after)
        set(text "${newlines}${after}")
    endif()
endmacro()

function(add_program page file code output earlier)
    set(name "docs_${page}_${file}")
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${page}")
    file(GENERATE OUTPUT "${folder}/${file}" CONTENT "${code}")
    add_executable(${name} "${folder}/${file}")
    target_link_libraries(${name} PRIVATE cntk::core Threads::Threads)
    add_dependencies(docs_tests ${name})

    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY "${folder}")
    set_tests_properties(${name} PROPERTIES FIXTURES_SETUP "${page}/${file}" FIXTURES_REQUIRED "${page}/${earlier}")
    if(output)
        string(REGEX REPLACE "[][().*+?^$|\\]" "\\\\\\0" pattern "${output}")
        # With a pattern, CTest ignores the exit status, by which a sanitizer would report.
        set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}" FAIL_REGULAR_EXPRESSION Sanitizer)
    endif()
endfunction()

# Adds the page's programs, and appends its other samples to `fragments`.
function(read_page path)
    file(RELATIVE_PATH page "${PROJECT_SOURCE_DIR}" "${path}")
    string(REGEX REPLACE "^docs/|\\.md$" "" page "${page}")
    string(MAKE_C_IDENTIFIER "${page}" page)
    file(READ "${path}" text)

    take_block()
    while(fence)
        set(located "#line ${line} \"${path}\"\n${code}")
        if(fence STREQUAL "cpp")
            string(APPEND fragments "void ${page}_${line}() {\n${located}}\n")
        elseif(fence STREQUAL "cpp definitions")
            string(APPEND fragments "namespace ${page}_${line} {\n${located}}\n")
        elseif(fence MATCHES "^(cpp|c) ([a-z_]+\\.(cpp|c))$")
            list(APPEND programs ${CMAKE_MATCH_2})
            string(APPEND code_of_${CMAKE_MATCH_2} "${located}")
        elseif(fence MATCHES "^text (.+)")
            set(output_of_${CMAKE_MATCH_1} "${code}")
        elseif(fence MATCHES "^(c|cpp|c\\+\\+)( |$)")
            message(SEND_ERROR "${path}:${line}: '${fence}' is not among the fences in ${CMAKE_CURRENT_LIST_FILE}.")
        endif()
        take_block()
    endwhile()

    list(REMOVE_DUPLICATES programs)
    foreach(file IN LISTS programs)
        add_program(${page} ${file} "${code_of_${file}}" "${output_of_${file}}" "${earlier}")
        set(earlier ${file})
    endforeach()
    set(fragments "${fragments}" PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED)
add_compile_options(-O0)

# Fragments are compiled but never linked, so what they take as given needs only declarations.
add_library(docs_tests OBJECT "${CMAKE_CURRENT_BINARY_DIR}/fragments.cpp")
target_include_directories(docs_tests PRIVATE . "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(docs_tests PRIVATE cntk::core fmt::fmt)

file(GLOB pages CONFIGURE_DEPENDS
    "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md" "${PROJECT_SOURCE_DIR}/examples/README.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
set(fragments "#include \"given.h\"\n")
foreach(path IN LISTS pages)
    read_page("${path}")
endforeach()
file(GENERATE OUTPUT fragments.cpp CONTENT "${fragments}")
