# The tests write the images and archives that they read.
target_link_libraries(data_tests PRIVATE "${CNTK_MINIZIP_LIBRARY}" "${CNTK_STB_LIBRARY}")
