# ubench_add_launch_header(TARGET HEADER SOURCE <file> MODELS <model>... [EXTENTS <extent>...] [ARGS <spec>...]
#                          [KERNEL <name>] [NAMESPACE <name>] [INCLUDES <folder>...] [DEFINES <macro>...]
#                          [OPTIONS <flag>...] [DEPENDS <file>...])
# Writes HEADER with `ubench recommend --emit header` at build time, and lets TARGET include it. The kernel is
# compiled with TARGET's own command, and again when that, the kernel or a header that it includes changes.
function(ubench_add_launch_header target header)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "SOURCE;KERNEL;NAMESPACE" "MODELS;EXTENTS;ARGS;INCLUDES;DEFINES;OPTIONS;DEPENDS")
  if(NOT given_SOURCE OR NOT given_MODELS OR DEFINED given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "ubench_add_launch_header needs SOURCE and MODELS, and a keyword before each other word")
  endif()
  cmake_path(ABSOLUTE_PATH given_SOURCE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_launches")
  get_property(has_configs GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  set(build_target "${target}")
  if(has_configs)
    string(APPEND folder "/$<CONFIG>")
    string(APPEND build_target "/$<CONFIG>")
  endif()
  set(output "${folder}/${header}")

  # A model's file, and each @FILE.npy, is an input too.
  set(inputs ${given_DEPENDS})
  foreach(word IN LISTS given_MODELS given_ARGS)
    string(REGEX REPLACE "^@" "" file "${word}")
    cmake_path(ABSOLUTE_PATH file)
    if(EXISTS "${file}" AND NOT IS_DIRECTORY "${file}")
      list(APPEND inputs "${file}")
    endif()
  endforeach()
  list(TRANSFORM given_MODELS PREPEND --model=)
  list(TRANSFORM given_EXTENTS PREPEND --extent=)
  list(TRANSFORM given_ARGS PREPEND --arg=)
  list(TRANSFORM given_KERNEL PREPEND --kernel=)
  list(TRANSFORM given_NAMESPACE PREPEND --namespace=)

  foreach(include IN LISTS given_INCLUDES)
    cmake_path(ABSOLUTE_PATH include)
    list(APPEND given_OPTIONS "-I${include}")
  endforeach()
  list(TRANSFORM given_DEFINES PREPEND -D)

  # Only the command that CMake writes has all of a target's flags, whichever property or variable they came from.
  if(NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles")
    message(FATAL_ERROR "ubench_add_launch_header reads compile_commands.json, which only Ninja and Makefile generators write")
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS ON)
  # CMake writes that file at each configuration, and the copy changes only with its contents.
  set(commands "${output}.commands.json")
  add_custom_command(OUTPUT "${commands}"
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${CMAKE_BINARY_DIR}/compile_commands.json" "${commands}"
    DEPENDS "${CMAKE_BINARY_DIR}/compile_commands.json" COMMENT "" VERBATIM)

  find_package(CUDAToolkit REQUIRED QUIET)
  # Through a link, as conda's toolkit has one, nvcc does not find its own tools.
  file(REAL_PATH "${CUDAToolkit_NVCC_EXECUTABLE}" nvcc)
  cmake_path(GET nvcc PARENT_PATH nvcc_folder)
  add_custom_command(OUTPUT "${output}"
    COMMAND "${CMAKE_COMMAND}" -E env --modify "PATH=path_list_prepend:${nvcc_folder}" --
      $<TARGET_FILE:ubench::program> recommend "${given_SOURCE}" ${given_KERNEL} ${given_MODELS} ${given_EXTENTS} ${given_ARGS}
      ${given_NAMESPACE} ${given_DEFINES} ${given_OPTIONS} "--compile-commands=${commands}" "--build-target=${build_target}"
      "--emit=header=${output}" "--depfile=${output}.d"
    DEPENDS "${given_SOURCE}" "${commands}" ${inputs} ubench::program DEPFILE "${output}.d"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Choosing the launches for ${header}" COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE "${output}")
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()
