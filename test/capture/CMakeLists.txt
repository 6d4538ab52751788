# The mock is found under the names of the two libraries that it stands in for.
add_library(ubench_mock_cuda MODULE mock/machine.cpp mock/driver.cpp mock/runtime.cpp mock/textures.cpp
  ../../ubench/capture/inject/images.cpp ../../ubench/capture/inject/prelinked.cpp)
target_link_libraries(ubench_mock_cuda PRIVATE ubench_archive ubench_geometry nlohmann_json::nlohmann_json fmt::fmt TBB::tbb
  PkgConfig::COMPRESSION ${CMAKE_DL_LIBS})
target_include_directories(ubench_mock_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(ubench_mock_cuda PRIVATE -O0)
set(runtime libcudart.so.${CUDAToolkit_VERSION_MAJOR})
file(CONFIGURE OUTPUT mock.map CONTENT "@runtime@ { global: cu*; __cuda*; local: *; };\n")
target_link_options(ubench_mock_cuda PRIVATE LINKER:--gc-sections,-z,defs,--version-script=${CMAKE_CURRENT_BINARY_DIR}/mock.map)
set(folder ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mock)
set_target_properties(ubench_mock_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder} UNITY_BUILD ON)
file(MAKE_DIRECTORY ${folder})
foreach(name ${runtime} libcuda.so.1)
  file(CREATE_LINK libubench_mock_cuda.so ${folder}/${name} SYMBOLIC)
endforeach()

ubench_join_cuda(programs programs programs/fooling.cu programs/iterating.cu programs/later_input.cu programs/launching.cu programs/special.cu)
add_executable(ubench_programs ${programs})
# Built with -rdc=true. The device link must have the same targets as the objects, so it takes no others from above.
add_executable(ubench_linked_program programs/linked.cu programs/linked_part.cu)
set_target_properties(ubench_linked_program PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES "75;90" COMPILE_OPTIONS "")
add_dependencies(ubench_programs ubench_linked_program)
foreach(program ubench_programs ubench_linked_program)
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${program} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  # A search path of this kind comes after LD_LIBRARY_PATH.
  target_link_options(${program} PRIVATE $<HOST_LINK:LINKER:--enable-new-dtags>)
  set_target_properties(${program} PROPERTIES CUDA_RUNTIME_LIBRARY Shared BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
endforeach()
