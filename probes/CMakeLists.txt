# An object library, because a probe registers itself and nothing else names it.
add_library(ubench_probes OBJECT)
target_link_libraries(ubench_probes PUBLIC ubench_library)
file(GLOB sources CONFIGURE_DEPENDS *.cu)
ubench_join_cuda(joined built_in ${sources})
ubench_add_probes(ubench_probes ${joined} generated/generated.cu)
target_sources(ubench_probes PRIVATE generated/layout.cpp)

add_subdirectory(workloads)
