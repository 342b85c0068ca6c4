memstrata_family(
  HOST family.cpp
  KOKKOS kernel.cpp workload.cpp)
