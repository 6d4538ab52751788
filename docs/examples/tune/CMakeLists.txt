cmake_minimum_required(VERSION 3.25)
project(tune LANGUAGES CXX)

find_package(ubench REQUIRED)

add_executable(tune_job tune_job.cpp)
target_link_libraries(tune_job PRIVATE ubench::ubench ubench::reports)

enable_testing()
add_test(NAME job_is_answered COMMAND tune_job ${CMAKE_CURRENT_SOURCE_DIR}/../recommend/transpose.json)
set_tests_properties(job_is_answered PROPERTIES PASS_REGULAR_EXPRESSION "Best: [0-9]+x[0-9]+, (measured|predicted)")
