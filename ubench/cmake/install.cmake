include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Headers are included as "geometry/shape.hpp", so they get a folder of their own on the include path.
set(include_dir ${CMAKE_INSTALL_INCLUDEDIR}/ubench)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ubench)

install(TARGETS ubench EXPORT ubench)
install(TARGETS ubench_geometry ubench_library ubench_probes ubench_workloads ubench_reports ubench_commands EXPORT ubench
  OBJECTS DESTINATION ${CMAKE_INSTALL_LIBDIR}/ubench
  INCLUDES DESTINATION ${include_dir})
# What the manual names, and what those headers include.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} geometry/*.hpp)
list(APPEND headers probes/domain.cuh reports/answer.hpp ubench/ubench.hpp ubench/capture/capture_job.hpp
  ubench/sweep/sweep_file.hpp ubench/tune/cuda_rig.hpp ubench/tune/tune.hpp)
while(headers)
  list(POP_FRONT headers header)
  if(NOT header IN_LIST installed)
    list(APPEND installed ${header})
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${header} DESTINATION ${include_dir}/${folder})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(STRINGS ${header} includes REGEX "^#include \"")
    list(TRANSFORM includes REPLACE "^#include \"(.*)\".*" "\\1")
    list(APPEND headers ${includes})
  endif()
endwhile()

install(EXPORT ubench NAMESPACE ubench:: FILE ubench-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(ubench-config-version.cmake COMPATIBILITY SameMajorVersion)
configure_file(ubench/cmake/ubench-config.cmake.in ubench-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ubench-config.cmake ${PROJECT_BINARY_DIR}/ubench-config-version.cmake
  ubench/cmake/embed.cmake ubench/cmake/launch_header.cmake ubench/cmake/probes.cmake DESTINATION ${package_dir})

file(GLOB sweeps CONFIGURE_DEPENDS ubench/model/bundled/*.sweep.json)
file(GLOB_RECURSE schemas CONFIGURE_DEPENDS docs/*.schema.json)
install(FILES ${sweeps} DESTINATION ${CMAKE_INSTALL_DATADIR}/ubench/sweeps)
install(FILES ${schemas} DESTINATION ${CMAKE_INSTALL_DATADIR}/ubench/schemas)
install(FILES LICENSE CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The ubench authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenblas0-pthread, libfmt-dev, libtbb-dev, libz3-dev, pkgconf, nlohmann-json3-dev")
include(CPack)
