# The tests write the images and archives that they read.
find_library(CNTK_stb_LIBRARY stb REQUIRED)
foreach(name IN ITEMS jpeg minizip openjp2 png stb tiff webp)
    target_link_libraries(data_tests PRIVATE "${CNTK_${name}_LIBRARY}")
endforeach()
