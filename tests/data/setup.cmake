# The tests write the images and archives that they read.
target_link_libraries(data_tests PRIVATE "${CNTK_minizip_LIBRARY}" "${CNTK_stb_LIBRARY}")
