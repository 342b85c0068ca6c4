memstrata_family(
  HOST family.cpp gpu_plan.cpp presets.cpp work.cpp
  KOKKOS paired.cpp plain.cpp tuned.cpp
  KOKKOS_KERNELS spmv.cpp)

add_subdirectory(matrix)
