memstrata_family(
  HOST config.cpp family.cpp indices.cpp keys.cpp layout.cpp spatter_file.cpp
  KOKKOS check.cpp kernels.cpp workload.cpp)
target_link_libraries(memstrata_families PRIVATE nlohmann_json::nlohmann_json)
