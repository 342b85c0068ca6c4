add_library(memstrata_core STATIC axis.cpp footprint.cpp gpu_facts.cpp host.cpp host_memory.cpp
                                  interrupt.cpp nvml.cpp powercap.cpp units.cpp)
target_link_libraries(memstrata_core PUBLIC memstrata_options
                                     PRIVATE fmt::fmt PkgConfig::hwloc ${CMAKE_DL_LIBS})
if(MEMSTRATA_HAS_CUDA)
  target_sources(memstrata_core PRIVATE cuda_device.cu cuda_fill.cu cuda_gate.cu cuda_resources.cu)
  target_link_libraries(memstrata_core PRIVATE CUDA::cudart)
endif()

add_library(memstrata_backend STATIC backend.cpp cache_flusher.cpp)
target_link_libraries(memstrata_backend PUBLIC memstrata_core PRIVATE memstrata_kokkos)

add_subdirectory(input)
