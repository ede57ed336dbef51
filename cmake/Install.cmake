# Installs the library and its headers, with what find_package and pkg-config need to find them.

include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/cntkcore")
install(TARGETS cntkcore EXPORT cntkcore)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(FILES LICENSE.md DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(EXPORT cntkcore NAMESPACE cntk:: FILE cntkcoreTargets.cmake DESTINATION "${package_folder}")

configure_file(cmake/cntkcoreConfig.cmake.in cntkcoreConfig.cmake @ONLY)
write_basic_package_version_file(cntkcoreConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/cntkcoreConfig.cmake" "${PROJECT_BINARY_DIR}/cntkcoreConfigVersion.cmake"
    DESTINATION "${package_folder}")

# Paths are relative to the .pc file, so that `cmake --install --prefix` and a moved prefix work.
file(RELATIVE_PATH pc_to_headers "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
if(NOT BUILD_SHARED_LIBS)
    set(pc_requires protobuf-lite)
    set(paths ${CNTK_LIBRARIES})
    list(FILTER paths EXCLUDE REGEX "::")
    string(JOIN " " pc_libraries ${paths} -pthread -l${CMAKE_DL_LIBS})
endif()
configure_file(cmake/cntkcore.pc.in cntkcore.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/cntkcore.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
