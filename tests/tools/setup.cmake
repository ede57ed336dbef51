add_dependencies(tools_tests cntk)
target_compile_definitions(tools_tests PRIVATE CNTK_COMMAND="$<TARGET_FILE:cntk>")
