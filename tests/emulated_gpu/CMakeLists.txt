# The kernels and their tests once more, in the form that a GPU build gives them.
option(MEMSTRATA_EMULATED_GPU_TEST "Also test the GPU's kernels on the CPU"
       $ENV{MEMSTRATA_EMULATED_GPU_TEST})
if(NOT MEMSTRATA_EMULATED_GPU_TEST)
  return()
endif()

# Objects come before libraries, so the linker takes these in place of memstrata_kernels' own.
get_target_property(kernels memstrata_kernels MEMSTRATA_KOKKOS_SOURCES)
get_target_property(sparse_library memstrata_spmv MEMSTRATA_KOKKOS_SOURCES)
list(TRANSFORM kernel_tests PREPEND ${PROJECT_SOURCE_DIR}/tests/)
add_library(emulated_kernels OBJECT ${kernels} ${sparse_library}
            ${PROJECT_SOURCE_DIR}/core/sparse/format/sliced_ell.cpp)
target_include_directories(emulated_kernels BEFORE PUBLIC .)
target_compile_definitions(emulated_kernels PUBLIC MEMSTRATA_FORM=for_gpu)
target_link_libraries(emulated_kernels PUBLIC memstrata_families memstrata_backend memstrata_kokkos
                                              memstrata_spmv GTest::gmock Threads::Threads)
add_library(emulated_tests OBJECT ${kernel_tests})
target_link_libraries(emulated_tests PRIVATE emulated_kernels)
set_target_properties(emulated_kernels emulated_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_executable(emulated_gpu_test main.cpp)
target_link_libraries(emulated_gpu_test PRIVATE emulated_kernels emulated_tests)
foreach(vendor nvidia amd)
  memstrata_test(emulated_gpu_${vendor} COMMAND emulated_gpu_test ${vendor})
endforeach()
