memstrata_gtest(
  files GPU ${backend_needs_gpu}
  SOURCES layout_test.cpp market_test.cpp properties.cpp property_test.cpp spatter_test.cpp
  LIBRARIES memstrata_harness memstrata_catalogue GTest::gtest_main)

memstrata_gtest(
  file_kernels GPU ${backend_needs_gpu}
  SOURCES ../kernels/main.cpp layout_kernel_test.cpp matrix_kernel_test.cpp order_test.cpp
          pattern_kernel_test.cpp
  LIBRARIES memstrata_families memstrata_backend memstrata_kokkos)

# libFuzzer on the properties. The libraries give it coverage if CMAKE_CXX_FLAGS has
# -fsanitize=fuzzer-no-link.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(fuzz_parsers EXCLUDE_FROM_ALL properties.cpp)
  target_link_libraries(fuzz_parsers PRIVATE memstrata_harness memstrata_families)
  target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
endif()
