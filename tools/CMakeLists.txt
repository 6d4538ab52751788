# An object library, so that a project with probes of its own can link the same program around them.
file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_library(ubench_commands OBJECT ${sources})
target_link_libraries(ubench_commands PUBLIC ubench_reports PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>)

# They are slow to optimise, and run once.
target_compile_options(ubench_commands PRIVATE -Og)

add_executable(ubench)
target_link_libraries(ubench PRIVATE ubench_commands ubench_probes)

if(UBENCH_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(UBENCH_BUILD_TESTS)
  foreach(program validate validate_variants)
    add_executable(ubench_${program} benchmarks/${program}.cpp)
    target_link_libraries(ubench_${program} PRIVATE ubench_reports)
  endforeach()
  file(GLOB generator_sources CONFIGURE_DEPENDS benchmarks/generated/*.cpp)
  add_executable(ubench_generated ${generator_sources})
  target_link_libraries(ubench_generated PRIVATE ubench_objects)
  ubench_unity(ubench_generated)
  file(GLOB corpus_sources CONFIGURE_DEPENDS benchmarks/corpus/*.cpp)
  list(FILTER corpus_sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(ubench_corpus_parts OBJECT ${corpus_sources})
  ubench_unity(ubench_corpus_parts)
  target_link_libraries(ubench_corpus_parts PUBLIC ubench_reports)
  add_executable(ubench_corpus benchmarks/corpus/main.cpp)
  target_link_libraries(ubench_corpus PRIVATE ubench_corpus_parts)
endif()

if(UBENCH_BUILD_TESTS AND UBENCH_CUPTI_LIBRARY)
  add_library(ubench_observer MODULE benchmarks/observer.cpp)
  target_include_directories(ubench_observer SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${UBENCH_CUPTI_INCLUDE_DIR})
  target_link_libraries(ubench_observer PRIVATE ${UBENCH_CUPTI_LIBRARY} ${CMAKE_DL_LIBS})
  set_target_properties(ubench_observer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(ubench_corpus ubench_observer)  # So that the tests build it.
endif()
