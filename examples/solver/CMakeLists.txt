cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Without optimization the times mean nothing")
set(CMAKE_CXX_EXTENSIONS OFF)
project(solver LANGUAGES CXX)

find_package(memstrata REQUIRED)
add_executable(solver solver.cpp)
target_compile_features(solver PRIVATE cxx_std_20)
target_link_libraries(solver PRIVATE memstrata::sparse)

# This is the Kokkos Kernels that memstrata was built with. Only the baseline uses it.
if(TARGET memstrata::kokkos_kernels)
  target_link_libraries(solver PRIVATE memstrata::kokkos_kernels)
  target_compile_definitions(solver PRIVATE WITH_KOKKOS_KERNELS)
endif()
