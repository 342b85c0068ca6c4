# The programs that only read results link this, and so need neither hwloc nor CUDA.
add_library(memstrata_base STATIC base/console.cpp base/file.cpp base/interrupt.cpp base/job.cpp
                                  base/log.cpp base/output_file.cpp base/text.cpp base/units.cpp
                                  base/words.cpp machine/host_memory.cpp)
target_link_libraries(memstrata_base PUBLIC $<BUILD_INTERFACE:memstrata_options> PRIVATE ${fmt_by_path})

# This is a library of its own, so that only the programs with such loops load OpenMP's runtime.
add_library(memstrata_parallel STATIC base/parallel.cpp)
target_link_libraries(memstrata_parallel PUBLIC $<BUILD_INTERFACE:memstrata_options>)
if(OPENMP IN_LIST Kokkos_DEVICES)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_link_libraries(memstrata_parallel PRIVATE $<BUILD_INTERFACE:OpenMP::OpenMP_CXX>
                        INTERFACE "$<INSTALL_INTERFACE:${OpenMP_CXX_LIBRARIES}>")
else()
  target_link_libraries(memstrata_parallel PRIVATE $<BUILD_INTERFACE:Threads::Threads>
                        INTERFACE "$<INSTALL_INTERFACE:${CMAKE_THREAD_LIBS_INIT}>")
endif()

add_library(
  memstrata_core STATIC
  family/footprint.cpp family/point.cpp family/workload.cpp
  machine/core_wait.cpp machine/cpu_facts.cpp machine/dimms.cpp machine/edac.cpp machine/gpu_facts.cpp
  machine/host.cpp machine/mapping.cpp machine/pages.cpp
  machine/nvml.cpp machine/powercap.cpp machine/sensors.cpp machine/socket_sensors.cpp machine/topology.cpp)
target_link_libraries(
  memstrata_core
  PUBLIC memstrata_base memstrata_parallel
  PRIVATE fmt::fmt $<BUILD_INTERFACE:PkgConfig::hwloc> ${CMAKE_DL_LIBS}
  INTERFACE "$<INSTALL_INTERFACE:${hwloc_LINK_LIBRARIES}>")
if(LibArchive_FOUND)
  find_package(ZLIB REQUIRED)
  target_sources(memstrata_base PRIVATE base/source_unpacked.cpp)
  target_link_libraries(
    memstrata_base
    PRIVATE $<BUILD_INTERFACE:LibArchive::LibArchive> $<BUILD_INTERFACE:ZLIB::ZLIB>
    INTERFACE "$<INSTALL_INTERFACE:${LibArchive_LIBRARIES};${ZLIB_LIBRARIES}>")
else()
  target_sources(memstrata_base PRIVATE base/source_plain.cpp)
endif()
if(MEMSTRATA_HAS_CUDA)
  target_sources(memstrata_core PRIVATE cuda/device.cu cuda/fill.cu cuda/gate.cu cuda/resources.cu)
  target_link_libraries(memstrata_core PRIVATE CUDA::cudart)
endif()

add_library(memstrata_backend STATIC kokkos/backend.cpp kokkos/cache_control.cpp
                                     kokkos/placed.cpp)
target_link_libraries(memstrata_backend PUBLIC memstrata_core PRIVATE memstrata_kokkos)

add_subdirectory(sparse)
