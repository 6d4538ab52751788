# Puts the shared libraries that `programs` need into the wheel, but for those that every Linux has.
cmake_minimum_required(VERSION 3.25)

set(folder $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/ubench.libs)
file(MAKE_DIRECTORY ${folder})
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME soname)
  file(COPY_FILE ${library} ${folder}/${soname})
  # Its licence, where Debian and Ubuntu keep it: libz3.so.4 is in libz3-4, and libfmt.so.9 in libfmt9.
  string(REGEX REPLACE "\\.so\\." "*" package ${soname})
  file(GLOB licences /usr/share/doc/${package}/copyright)
  foreach(licence IN LISTS licences)
    file(COPY_FILE ${licence} ${folder}/${soname}.copyright)
  endforeach()
endforeach()
