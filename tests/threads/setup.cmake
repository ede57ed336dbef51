target_sources(threads_tests PRIVATE "${CMAKE_CURRENT_LIST_DIR}/../network/random_graph.cpp")
