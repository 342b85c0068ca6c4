# Reads, reorders and slices matrices on the host. It needs no Kokkos.
add_library(memstrata_sparse STATIC matrix.cpp format/host_sliced_ell.cpp
                                    reorder/colouring.cpp reorder/reorder.cpp)
target_link_libraries(memstrata_sparse PUBLIC memstrata_base memstrata_parallel PRIVATE fmt::fmt)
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
