# Installs the library, its headers, and the files behind find_package(cntkcore).

include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/cntkcore")
install(TARGETS cntkcore EXPORT cntkcore)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT cntkcore NAMESPACE cntk:: FILE cntkcoreConfig.cmake DESTINATION "${package_folder}")

write_basic_package_version_file(cntkcoreConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/cntkcoreConfigVersion.cmake" DESTINATION "${package_folder}")
