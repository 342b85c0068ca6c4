# The heap is headers alone, so a user's kernels inline it and need no device linking.
add_library(memstrata_heap INTERFACE)
add_library(memstrata::heap ALIAS memstrata_heap)
set_target_properties(memstrata_heap PROPERTIES EXPORT_NAME heap)
target_include_directories(memstrata_heap INTERFACE
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(memstrata_heap INTERFACE cxx_std_17)

add_library(memstrata_pool STATIC workloads/kokkos_heaps.cpp)
target_link_libraries(memstrata_pool PRIVATE memstrata_core memstrata_kokkos memstrata::heap)

add_library(memstrata_allocator STATIC service/family.cpp workloads/families.cpp)
target_link_libraries(memstrata_allocator PUBLIC memstrata_core memstrata::heap
                                          PRIVATE memstrata_pool memstrata_sparse fmt::fmt)
if(MEMSTRATA_CUDA)
  target_sources(memstrata_allocator PRIVATE service/workload.cu workloads/cuda_heap.cu
                                             workloads/device_heap.cu workloads/own_context.cu)
endif()
