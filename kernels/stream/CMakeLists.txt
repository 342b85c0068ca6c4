memstrata_family(
  HOST family.cpp
  KOKKOS plain.cpp tuned.cpp workload.cpp
  KOKKOS_KERNELS kokkos_kernels.cpp)
