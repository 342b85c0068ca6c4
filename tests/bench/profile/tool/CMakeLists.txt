# The recorder is compiled again here, since the library's own copy is never sanitized.
get_target_property(recorder_sources memstrata_recorder SOURCES)
list(TRANSFORM recorder_sources PREPEND ${PROJECT_SOURCE_DIR}/bench/profile/tool/)
# clang-tidy must find one command for each file, since it has one precompiled header for it.
set_target_properties(memstrata_recorder PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
memstrata_gtest(
  profile_recorder
  SOURCES recorder_test.cpp sampling_test.cpp ${recorder_sources}
  LIBRARIES memstrata_options memstrata_profile_record GTest::gtest_main)

add_executable(profiled_program program.cpp)
target_link_libraries(profiled_program PRIVATE memstrata_kokkos memstrata_options Threads::Threads)

memstrata_gtest(
  profile_library GPU ${backend_needs_gpu}
  SOURCES library_test.cpp
  LIBRARIES memstrata_options memstrata_profile_record GTest::gtest_main
  ENVIRONMENT TOOL=$<TARGET_FILE:memstrata_profile_tool> PROGRAM=$<TARGET_FILE:profiled_program>)
add_dependencies(profile_library_test memstrata_profile_tool profiled_program)
set(tools_variable KOKKOS_TOOLS_LIBS)
if(NOT Kokkos_VERSION VERSION_GREATER_EQUAL 3.7)
  set(tools_variable KOKKOS_PROFILE_LIBRARY)
endif()
target_compile_definitions(
  profile_library_test
  PRIVATE KOKKOS_TOOLS_VARIABLE="${tools_variable}"
          TRACES_CUDA=$<AND:$<BOOL:${MEMSTRATA_HAS_CUPTI}>,$<STREQUAL:${backend_needs_gpu},NVIDIA>>)
