find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(ubench_python NB_SUPPRESS_WARNINGS module.cpp)
target_link_libraries(ubench_python PRIVATE ubench_commands ubench_probes)
target_compile_options(nanobind-static PRIVATE -Wno-shadow)
# Another CUDA runtime may be in the process, as CuPy's or PyTorch's.
target_link_options(ubench_python PRIVATE LINKER:--exclude-libs,ALL)

# With ${PROJECT_BINARY_DIR}/python on PYTHONPATH, the package is imported from the build tree.
set(package ${PROJECT_BINARY_DIR}/python/ubench)
set_target_properties(ubench_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS ubench/*.py)
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  file(GLOB sweeps ${PROJECT_SOURCE_DIR}/ubench/model/bundled/*.sweep.json)
  # From bin/ to the packages, in each of pip's layouts. The first is that of --target, and of the archive.
  set(python python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
  set(run_path . lib/${python}/site-packages lib64/${python}/site-packages lib/${python}/dist-packages)
  list(TRANSFORM run_path REPLACE "(.+)" "$ORIGIN/../\\1/ubench.libs")
  set_target_properties(ubench PROPERTIES INSTALL_RPATH "${run_path}")
  set_target_properties(ubench_python PROPERTIES INSTALL_RPATH $ORIGIN/../ubench.libs)
  install(CODE "set(programs \"$<TARGET_FILE:ubench>;$<TARGET_FILE:ubench_inject>\")" COMPONENT python)
  install(SCRIPT copy_libraries.cmake COMPONENT python)
  install(TARGETS ubench_python LIBRARY DESTINATION ubench COMPONENT python)
  install(TARGETS ubench RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  install(FILES ${sweeps} DESTINATION ${SKBUILD_DATA_DIR}/share/ubench/sweeps COMPONENT python)
endif()
