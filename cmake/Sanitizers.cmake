# What the presets asan, tsan and fuzz add to a build.

set(CMAKE_CXX_FLAGS_SANITIZED "-O1 -g1 -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS")

if(CNTK_SANITIZE)
    add_compile_options(-fsanitize=${CNTK_SANITIZE} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${CNTK_SANITIZE})
endif()
