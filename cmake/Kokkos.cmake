# Finds Kokkos and Kokkos Kernels, chooses the backend, and makes the target memstrata_kokkos.
# Every difference between their versions' CMake packages is here.

set(MEMSTRATA_BACKEND "" CACHE STRING
    "cuda, hip, sycl, openmp, threads or serial; empty for the default of the Kokkos found")

find_package(Kokkos REQUIRED)
# CMake passes over a Kokkos_ROOT that holds no Kokkos, and another one would be measured.
set(roots ${Kokkos_ROOT})
if(NOT roots)
  cmake_path(CONVERT "$ENV{Kokkos_ROOT}" TO_CMAKE_PATH_LIST roots)
endif()
file(REAL_PATH "${Kokkos_DIR}" found)
foreach(root IN LISTS roots)
  file(REAL_PATH "${root}" root)
  cmake_path(IS_PREFIX root "${found}" NORMALIZE is_within_root)
  if(is_within_root)
    break()
  endif()
endforeach()
if(roots AND NOT is_within_root)
  unset(Kokkos_DIR CACHE)
  message(FATAL_ERROR "Kokkos_ROOT names ${roots}, but the Kokkos found is in ${found}. "
                      "Kokkos_ROOT must be the folder that Kokkos was installed to.")
endif()

# In the order in which Kokkos picks its default.
set(available "")
foreach(backend cuda hip sycl openmp threads serial)
  string(TOUPPER ${backend} device)
  if(device IN_LIST Kokkos_DEVICES)
    list(APPEND available ${backend})
  endif()
endforeach()
string(TOLOWER "${MEMSTRATA_BACKEND}" memstrata_backend)
if(available AND NOT memstrata_backend)
  list(GET available 0 memstrata_backend)
endif()
if(NOT memstrata_backend IN_LIST available)
  list(JOIN available ", " available)
  message(FATAL_ERROR "MEMSTRATA_BACKEND=${MEMSTRATA_BACKEND}: the Kokkos in ${Kokkos_DIR} has "
                      "these backends: ${available}. Set Kokkos_ROOT to use another Kokkos.")
endif()
message(STATUS "memstrata: ${memstrata_backend} backend of the Kokkos in ${Kokkos_DIR}")
set(MEMSTRATA_CHOSEN_BACKEND ${memstrata_backend} CACHE INTERNAL "For ./run")
string(TOUPPER ${memstrata_backend} device)

add_library(memstrata_kokkos INTERFACE)
target_compile_definitions(memstrata_kokkos INTERFACE
                           MEMSTRATA_BACKEND_${device} MEMSTRATA_BACKEND_NAME="${memstrata_backend}")

if(TARGET trilinos_kokkoscore)
  # Debian 12's Kokkos 3.4 is a part of Trilinos, whose targets carry no include path.
  find_package(KokkosKernels QUIET)
  set(kernels_target trilinos_kokkoskernels)
  target_link_libraries(memstrata_kokkos INTERFACE ${Kokkos_LIBRARIES})
  target_include_directories(memstrata_kokkos SYSTEM INTERFACE ${Kokkos_INCLUDE_DIRS})
else()
  # That Trilinos' Kernels was built on its own Kokkos and must not be mixed with this one.
  file(GLOB trilinos_kernels /usr/lib/*/cmake/KokkosKernels /lib/*/cmake/KokkosKernels)
  if(NOT Kokkos_DIR MATCHES "^(/usr)?/lib/")
    list(APPEND CMAKE_IGNORE_PATH ${trilinos_kernels})
  endif()
  find_package(KokkosKernels QUIET HINTS ${Kokkos_DIR}/../../.. ${Kokkos_DIR}/..)
  set(kernels_target Kokkos::kokkoskernels)
  target_link_libraries(memstrata_kokkos INTERFACE Kokkos::kokkos)
endif()

if(TARGET ${kernels_target})
  set(MEMSTRATA_HAS_KOKKOS_KERNELS ON)
  target_link_libraries(memstrata_kokkos INTERFACE $<BUILD_INTERFACE:${kernels_target}>)
else()
  set(MEMSTRATA_HAS_KOKKOS_KERNELS OFF)
  message(WARNING "No Kokkos Kernels was found for this Kokkos, so the variants spmv and "
                  "kokkos_kernels are left out. Set KokkosKernels_ROOT to have them.")
endif()
