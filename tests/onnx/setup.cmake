# ONNX's own library reads and checks what is exported.
find_package(ONNX REQUIRED)
target_link_libraries(onnx_tests PRIVATE onnx)
target_sources(onnx_tests PRIVATE "${CMAKE_CURRENT_LIST_DIR}/../network/random_graph.cpp")
