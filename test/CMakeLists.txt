find_package(Catch2 REQUIRED)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
file(GLOB_RECURSE support CONFIGURE_DEPENDS support/*.cpp)
add_executable(ubench_tests ${tests} ${support})
target_link_libraries(ubench_tests PRIVATE ubench_reports ubench_probes ubench_corpus_parts Catch2::Catch2)
target_compile_options(ubench_tests PRIVATE -O0)  # Tests are slow to optimise and gain nothing by it.
target_compile_definitions(ubench_tests PRIVATE UBENCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
ubench_precompile(ubench_tests <nlohmann/json.hpp> ${CMAKE_CURRENT_SOURCE_DIR}/support/catch.hpp)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
ubench_unity(ubench_tests base=geometry compile=kernel analysis=ptx passes=ptx search=predict compare=model gpu=sweep probes=sweep
  workloads=reports support=geometry)
add_subdirectory(capture)
target_sources(ubench_tests PRIVATE ../ubench/capture/inject/images.cpp ../ubench/capture/inject/prelinked.cpp)
target_link_libraries(ubench_tests PRIVATE PkgConfig::COMPRESSION)
add_dependencies(ubench_tests ubench ubench_validate ubench_validate_variants ubench_corpus ubench_generated ubench_mock_cuda ubench_programs)

# A file may hold GPU cases alone, and Catch2 3 counts an empty selection as a failure.
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  set(allow_empty --allow-running-no-tests)
endif()
# One entry a file, so that ctest can run them side by side.
foreach(file IN LISTS tests)
  cmake_path(GET file STEM stem)
  string(REGEX REPLACE "_test\\.cpp$" "" name ${file})
  add_test(NAME ${name} COMMAND ubench_tests --filenames-as-tags ${allow_empty} "[#${stem}]~[gpu]")
  set_tests_properties(${name} PROPERTIES LABELS cpu)
endforeach()

add_test(NAME gpu COMMAND ubench_tests "[gpu]")
set_tests_properties(gpu PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RUN_SERIAL ON)
add_test(NAME schemas COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_schemas.py
  $<TARGET_FILE:ubench> $<TARGET_FILE:ubench_tests>)
foreach(gpu h100 h200)
  add_test(NAME validation/${gpu} COMMAND ubench_validate ${gpu} ${CMAKE_CURRENT_SOURCE_DIR}/validation/${gpu}.tar.xz)
endforeach()
add_test(NAME validation/h100_rules COMMAND ubench_validate h100 ${CMAKE_CURRENT_SOURCE_DIR}/validation/h100_rules.tar.xz)
set_tests_properties(validation/h100 validation/h200 validation/h100_rules PROPERTIES
  LABELS cpu ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache)

# .ci/run installs nvdisasm into its venv. It is slow, so only the tests of the model's accuracy are given it.
file(GLOB nvdisasm_folders ${PROJECT_BINARY_DIR}/venv/lib/*/site-packages/nvidia/*/bin)
foreach(folder IN LISTS nvdisasm_folders)
  set_property(TEST trace/machine_code validation/h100 validation/h200 validation/h100_rules
    APPEND PROPERTY ENVIRONMENT_MODIFICATION PATH=path_list_append:${folder})
endforeach()
add_test(NAME layers COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.py ${PROJECT_BINARY_DIR})
set_tests_properties(schemas layers PROPERTIES LABELS cpu)

# These need Chromium or Kernel Tuner, and skip without. .ci/run installs both, the second into its venv.
find_program(python python3 HINTS ${PROJECT_BINARY_DIR}/venv/bin NO_CACHE)
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} reports/*_test.py)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "_test\\.py$" "" name ${script})
  add_test(NAME ${name} COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/${script}
    $<TARGET_FILE:ubench> $<TARGET_FILE:ubench_tests>)
  set_tests_properties(${name} PROPERTIES LABELS cpu SKIP_RETURN_CODE 77)
endforeach()

add_test(NAME manual COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py --build ${PROJECT_BINARY_DIR})
set_tests_properties(manual PROPERTIES LABELS cpu ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache)

if(UBENCH_BUILD_PYTHON)
  add_dependencies(ubench_tests ubench_python)
  foreach(kind cpu gpu)
    add_test(NAME python/${kind} COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/python/${kind}_test.py)
    set_tests_properties(python/${kind} PROPERTIES LABELS ${kind} SKIP_RETURN_CODE 77
      ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache")
  endforeach()
endif()
