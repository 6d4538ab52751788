file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ubench_geometry STATIC ${sources})
target_include_directories(ubench_geometry PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(ubench_geometry PUBLIC cxx_std_20)
