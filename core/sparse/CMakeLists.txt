# Reads, reorders and slices matrices on the host. It needs no Kokkos.
add_library(memstrata_sparse STATIC matrix.cpp format/host_sliced_ell.cpp
                                    reorder/colouring.cpp reorder/reorder.cpp)
target_link_libraries(memstrata_sparse PUBLIC memstrata_base memstrata_parallel PRIVATE ${fmt_by_path})
target_sources(
  memstrata_sparse PRIVATE build_rows.cpp mesh.cpp reorder/hilbert.cpp reorder/order_file.cpp
                           reorder/rcm.cpp reorder/unknowns.cpp)
include(io/Readers.cmake)
if(MEMSTRATA_HAS_METIS)
  target_sources(memstrata_sparse PRIVATE reorder/partition.cpp)
  target_include_directories(memstrata_sparse SYSTEM PRIVATE ${METIS_INCLUDE_DIR})
  target_link_libraries(memstrata_sparse PRIVATE ${metis_libraries})
endif()

# Holds the storage formats in the device's memory.
add_library(memstrata_sparse_device STATIC format/sliced_ell.cpp)
target_link_libraries(memstrata_sparse_device PUBLIC memstrata_sparse
                      PRIVATE memstrata_core memstrata_kokkos)

# The installed library memstrata::sparse. Its plans of size need no Kokkos.
target_sources(memstrata_sparse PRIVATE spmv/tiling.cpp)
set(spmv_sources spmv/blocks.cpp spmv/csr.cpp spmv/device_matrix.cpp spmv/permutation.cpp
                 spmv/staging.cpp spmv/tiled_pattern.cpp)
add_library(memstrata_spmv STATIC ${spmv_sources}
                                  spmv/multiply_$<IF:$<BOOL:${has_gpu_backend}>,gpu,cpu>.cpp)
target_sources(memstrata_spmv PRIVATE spmv/sparse_files.cpp)
add_library(memstrata::sparse ALIAS memstrata_spmv)
target_include_directories(memstrata_spmv PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(memstrata_spmv PUBLIC memstrata_kokkos memstrata_sparse)
# tests/emulated_gpu compiles these.
list(TRANSFORM spmv_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_property(TARGET memstrata_spmv PROPERTY MEMSTRATA_KOKKOS_SOURCES ${spmv_sources}
                                            ${CMAKE_CURRENT_SOURCE_DIR}/spmv/multiply_gpu.cpp)
