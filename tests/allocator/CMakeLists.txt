memstrata_gtest(
  heap
  SOURCES duty_test.cpp heap_test.cpp heap_threads_test.cpp largest_block_test.cpp
          page_map_test.cpp spans_test.cpp thread_caches_test.cpp workloads_test.cpp
  LIBRARIES memstrata::heap memstrata_options GTest::gtest_main)

option(MEMSTRATA_TSAN_TEST "Also test the heap under ThreadSanitizer" $ENV{MEMSTRATA_TSAN_TEST})
if(MEMSTRATA_TSAN_TEST)
  add_executable(heap_tsan_test heap_threads_test.cpp spans_test.cpp thread_caches_test.cpp)
  target_link_libraries(heap_tsan_test PRIVATE memstrata::heap memstrata_options GTest::gtest_main)
  target_compile_options(heap_tsan_test PRIVATE -fsanitize=thread -O1 -g)
  target_link_options(heap_tsan_test PRIVATE -fsanitize=thread)
  memstrata_test(heap_tsan COMMAND heap_tsan_test)
endif()

if(MEMSTRATA_CUDA)
  memstrata_gtest(
    device_heap GPU NVIDIA
    SOURCES device_heap_test.cu service_test.cpp
    LIBRARIES memstrata_allocator GTest::gtest_main)

  add_executable(heap_example ${PROJECT_SOURCE_DIR}/examples/heap/lists.cu)
  target_link_libraries(heap_example PRIVATE memstrata::heap)
  memstrata_test(heap_example GPU NVIDIA COMMAND heap_example)
endif()

# tests/install builds this example for every backend. Here it can run on a node without compilers.
# Other builds only record how to compile it, for clang-tidy.
add_executable(heap_kokkos_example EXCLUDE_FROM_ALL
                                   ${PROJECT_SOURCE_DIR}/examples/heap/kokkos/neighbours.cpp)
target_link_libraries(heap_kokkos_example PRIVATE memstrata::heap memstrata_kokkos)
if(backend_needs_gpu)
  set_target_properties(heap_kokkos_example PROPERTIES EXCLUDE_FROM_ALL OFF)
  memstrata_test(heap_kokkos_example GPU ${backend_needs_gpu} COMMAND heap_kokkos_example)
endif()
