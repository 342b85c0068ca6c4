# With LD_PRELOAD, this library replaces the CUDA runtime, and answers to NVML's name too.
add_library(stand_in SHARED node.cpp nvml.cpp)
set_target_properties(stand_in PROPERTIES NO_SONAME ON)
target_link_options(stand_in PRIVATE LINKER:-soname,libnvidia-ml.so.1)
target_link_libraries(stand_in PRIVATE memstrata_options)
if(NOT MEMSTRATA_CUDA)
  return()
endif()

add_library(twin_gpu MODULE twin.cpp)
target_link_libraries(twin_gpu PRIVATE memstrata_options CUDA::toolkit ${CMAKE_DL_LIBS})
if(backend_needs_gpu)
  memstrata_test(
    twin_gpu GPU NVIDIA
    COMMAND ${PYTEST} ${pytest_options} ${CMAKE_CURRENT_SOURCE_DIR}/test_twin.py
    ENVIRONMENT BENCH=$<TARGET_FILE:bench> TWIN=$<TARGET_FILE:twin_gpu>)
  return()
endif()

# The stand-in runs the kernels of Transfer, and none of Kokkos.
target_sources(stand_in PRIVATE contents.cpp devices.cpp timeline.cpp work.cpp)
target_link_libraries(stand_in PRIVATE CUDA::toolkit)
memstrata_test(
  stand_in
  COMMAND ${PYTEST} ${pytest_options} -k "not test_twin" ${CMAKE_CURRENT_SOURCE_DIR}
  ENVIRONMENT BENCH=$<TARGET_FILE:bench> BENCH_FLEET=$<TARGET_FILE:bench-fleet>
              STAND_IN_LIBRARY=$<TARGET_FILE:stand_in>
              MPIEXEC=$<$<BOOL:${MEMSTRATA_MPI}>:${MPIEXEC_EXECUTABLE}>)
