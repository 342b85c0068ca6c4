memstrata_family(
  HOST family.cpp plan.cpp
  KOKKOS kernel.cpp workload.cpp)
