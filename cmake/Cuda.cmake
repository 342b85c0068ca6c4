# Enables .cu files where they are wanted, and sets MEMSTRATA_HAS_CUDA.

find_package(CUDAToolkit 12 QUIET)
option(MEMSTRATA_CUDA "Build the native CUDA code" ${CUDAToolkit_FOUND})

# A Kokkos with CUDA needs the device's facts whatever the option says.
set(MEMSTRATA_HAS_CUDA OFF)
if(MEMSTRATA_CUDA OR "CUDA" IN_LIST Kokkos_DEVICES)
  set(MEMSTRATA_HAS_CUDA ON)
  find_package(CUDAToolkit 12 REQUIRED)
  if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    memstrata_cuda_architectures(architectures "${Kokkos_ARCH}" ${CUDAToolkit_VERSION})
    set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures")
  endif()
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  enable_language(CUDA)
  # CMake learnt nvcc's flag for C++20 in 3.25.2.
  if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
  set(CMAKE_CUDA_STANDARD 20)
endif()
