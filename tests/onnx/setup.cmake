# ONNX's own library reads and checks what is exported.
find_package(ONNX REQUIRED)
# Later releases put the target in a namespace.
target_link_libraries(onnx_tests PRIVATE $<IF:$<TARGET_EXISTS:ONNX::onnx>,ONNX::onnx,onnx>)
target_sources(onnx_tests PRIVATE "${CMAKE_CURRENT_LIST_DIR}/../network/random_graph.cpp")
