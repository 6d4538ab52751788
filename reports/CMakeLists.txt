file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ubench_reports STATIC ${sources})
# The workloads are linked whole, because their kernels' PTX registers itself and nothing names it.
target_link_libraries(ubench_reports PUBLIC "$<LINK_LIBRARY:WHOLE_ARCHIVE,$<TARGET_NAME:ubench_workloads>>" ubench_library)

# The page's style and scripts go into page.html, and that into the library.
set(scripts data.js elements.js plot.js shape_maps.js probe_charts.js device_charts.js explorer.js main.js)
list(TRANSFORM scripts PREPEND page/)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.css ${scripts})
file(READ page/page.css style)
set(script "")
foreach(file IN LISTS scripts)
  file(READ ${file} text)
  string(APPEND script "${text}\n")
endforeach()
set(page ${CMAKE_CURRENT_BINARY_DIR}/page.html)
configure_file(page/page.html ${page} @ONLY)

ubench_embed_as(ubench_reports page_template ${page})
ubench_embed_as(ubench_reports page_style ${CMAKE_CURRENT_SOURCE_DIR}/page/page.css)
