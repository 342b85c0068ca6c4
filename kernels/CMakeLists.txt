add_library(memstrata_families STATIC)
target_link_libraries(memstrata_families PUBLIC memstrata_core PRIVATE memstrata_kernels fmt::fmt)

add_library(memstrata_kernels STATIC)
target_link_libraries(memstrata_kernels PUBLIC memstrata_core PRIVATE memstrata_kokkos)

# Kernels call the host-side planning of their family.
target_link_libraries(memstrata_kernels PRIVATE memstrata_families)

# Adds a family's sources. HOST ones see no Kokkos and so never pass through nvcc. CUDA ones see no
# Kokkos either. They and KOKKOS_KERNELS ones are left out of a build without what they need.
function(memstrata_family)
  cmake_parse_arguments(PARSE_ARGV 0 files "" "" "HOST;CUDA;KOKKOS;KOKKOS_KERNELS")
  target_sources(memstrata_families PRIVATE ${files_HOST})
  target_sources(memstrata_kernels PRIVATE ${files_KOKKOS})
  list(TRANSFORM files_KOKKOS PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  set_property(TARGET memstrata_kernels APPEND PROPERTY MEMSTRATA_KOKKOS_SOURCES ${files_KOKKOS})
  if(MEMSTRATA_CUDA)
    target_sources(memstrata_families PRIVATE ${files_CUDA})
  endif()
  if(MEMSTRATA_HAS_KOKKOS_KERNELS)
    target_sources(memstrata_kernels PRIVATE ${files_KOKKOS_KERNELS})
    # tests/emulated_gpu/ links these, and must get no other kernel with them.
    set_property(SOURCE ${files_KOKKOS_KERNELS} TARGET_DIRECTORY memstrata_kernels
                 PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endfunction()

add_subdirectory(gather)
add_subdirectory(stream)
add_subdirectory(vector_add)
add_subdirectory(hierarchy)
add_subdirectory(bandwidth)
add_subdirectory(latency)
add_subdirectory(flops)
add_subdirectory(energy)
add_subdirectory(memory_type)
add_subdirectory(transfer)
add_subdirectory(buffer_alloc)
add_subdirectory(pattern)
