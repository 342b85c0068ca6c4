memstrata_family(
  HOST family.cpp workload.cpp
  CUDA cuda_apis.cu
  KOKKOS kokkos_api.cpp)
