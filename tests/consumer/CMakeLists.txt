# A user's project, which scripts/check-install builds outside the checkout.

cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

if(CNTK_GIT_URL)
    include(FetchContent)
    FetchContent_Declare(cntkcore GIT_REPOSITORY "${CNTK_GIT_URL}" GIT_TAG "${CNTK_GIT_TAG}")
    FetchContent_MakeAvailable(cntkcore)
else()
    find_package(cntkcore 0.1 REQUIRED)
endif()

enable_testing()
foreach(standard 14 20)
    add_executable(consumer${standard} consumer.cpp)
    set_target_properties(consumer${standard} PROPERTIES CXX_STANDARD ${standard} CXX_EXTENSIONS OFF)
    target_compile_options(consumer${standard} PRIVATE -Wall -Wextra -Werror)
    target_link_libraries(consumer${standard} PRIVATE cntk::core)
    add_test(NAME consumer${standard} COMMAND consumer${standard})
endforeach()
