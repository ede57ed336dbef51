add_dependencies(tools_tests cntk)

set(command "$<TARGET_FILE:cntk>")
if(CMAKE_CROSSCOMPILING_EMULATOR)
    string(JOIN "' '" words ${CMAKE_CROSSCOMPILING_EMULATOR} "${command}")
    set(command "${CMAKE_CURRENT_BINARY_DIR}/emulated-cntk")
    file(GENERATE OUTPUT "${command}" CONTENT "#!/bin/sh\nexec '${words}' \"$@\"\n"
        FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endif()
target_compile_definitions(tools_tests PRIVATE CNTK_COMMAND="${command}")
