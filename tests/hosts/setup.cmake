# As hosts with plug-ins do, this program offers all its symbols to the libraries that it loads.
set_target_properties(hosts_tests PROPERTIES ENABLE_EXPORTS ON)

# A sanitizer's runtime is in the program, so the library imports it.
if(CNTK_PRIVATE_DEPENDENCIES AND NOT CNTK_SANITIZE)
    set(modules "")
    foreach(module IN ITEMS cntkcore-blas cntkcore-cuda cntkcore-mpi)
        if(TARGET ${module})
            list(APPEND modules "$<TARGET_FILE:${module}>")
        endif()
    endforeach()
    add_test(NAME hosts_symbols COMMAND "${CMAKE_CURRENT_LIST_DIR}/check-symbols" "$<TARGET_FILE:cntkcore>" ${modules})
endif()
