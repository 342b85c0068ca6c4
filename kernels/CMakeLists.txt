# Each of these libraries calls only those that are declared before it.

# The families' plans, which read their files and call no kernel. bench-predict links this alone.
add_library(memstrata_outlines STATIC)
target_link_libraries(memstrata_outlines PUBLIC memstrata_core memstrata_sparse PRIVATE fmt::fmt)

# Kernels that measure the host's CPUs in every build; see core/kokkos/form.hpp.
add_library(memstrata_cpu_kernels STATIC)
target_link_libraries(memstrata_cpu_kernels PUBLIC memstrata_backend memstrata_outlines
                      PRIVATE memstrata_kokkos)
if(has_gpu_backend)
  target_compile_definitions(memstrata_cpu_kernels PRIVATE MEMSTRATA_HOST_SPACE)
  target_compile_options(memstrata_cpu_kernels PRIVATE ${memstrata_arch_flags})
endif()

# The kernels of the chosen backend.
add_library(memstrata_kernels STATIC)
target_link_libraries(memstrata_kernels PUBLIC memstrata_cpu_kernels memstrata_sparse_device
                      PRIVATE memstrata_kokkos)

# The code that joins a family's plan to its kernels, and the kernels in native CUDA.
add_library(memstrata_families STATIC)
target_link_libraries(memstrata_families PUBLIC memstrata_outlines
                      PRIVATE memstrata_kernels fmt::fmt
                              $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Adds the Family that `function` returns, and its sources, which are in the folder IN. OUTLINE and
# HOST files see no Kokkos, and so never pass through nvcc. A kernel may call OUTLINE files, and HOST
# files may call kernels. CUDA and KOKKOS_KERNELS files are left out of a build that lacks those.
# A GPU build compiles BOTH_FORMS for the GPU and for the host, and CPU_FORM for the host alone.
function(memstrata_family function)
  set(kinds OUTLINE HOST CUDA KOKKOS KOKKOS_KERNELS BOTH_FORMS CPU_FORM)
  cmake_parse_arguments(PARSE_ARGV 1 files "" IN "${kinds}")
  foreach(kind IN LISTS kinds)
    list(TRANSFORM files_${kind} PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/${files_IN}/)
    list(TRANSFORM files_${kind} REPLACE // /)
  endforeach()
  target_sources(memstrata_outlines PRIVATE ${files_OUTLINE})
  target_sources(memstrata_families PRIVATE ${files_HOST})
  target_sources(memstrata_kernels PRIVATE ${files_KOKKOS})
  target_sources(memstrata_cpu_kernels PRIVATE ${files_BOTH_FORMS} ${files_CPU_FORM})
  if(has_gpu_backend)
    target_sources(memstrata_kernels PRIVATE ${files_BOTH_FORMS})
  endif()
  set_property(TARGET memstrata_kernels APPEND PROPERTY MEMSTRATA_KOKKOS_SOURCES ${files_KOKKOS}
                                                        ${files_BOTH_FORMS})
  if(MEMSTRATA_CUDA)
    target_sources(memstrata_families PRIVATE ${files_CUDA})
  endif()
  if(MEMSTRATA_HAS_KOKKOS_KERNELS)
    target_sources(memstrata_kernels PRIVATE ${files_KOKKOS_KERNELS})
    # tests/emulated_gpu/ links these, and must get no other kernel with them.
    set_property(SOURCE ${files_KOKKOS_KERNELS} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
  string(REGEX REPLACE "(.*)::(.*)" "namespace \\1 { Family \\2(); }" declaration ${function})
  set(declarations "${declarations}${declaration}\n" PARENT_SCOPE)
  set(calls "${calls}${function}(), " PARENT_SCOPE)
endfunction()
set(declarations "")
set(calls "")

target_sources(
  memstrata_outlines PRIVATE
  common/indexed/axes.cpp common/indexed/matrix_choice.cpp common/indexed/order_output.cpp
  common/indexed/row_plan.cpp common/indexed/work.cpp
  common/level_walk/plan.cpp common/levels.cpp common/place.cpp common/place_tables.cpp
  common/plateaus.cpp common/tlbs.cpp)

# Suites run the families in this order.
memstrata_family(
  gather::family IN gather
  OUTLINE outline.cpp csr/plan.cpp window/gpu_plan.cpp
  HOST family.cpp
  KOKKOS csr/workloads.cpp sliced.cpp window/workloads.cpp
  KOKKOS_KERNELS spmv.cpp ../common/indexed/kokkos_kernels.cpp)
memstrata_family(scatter::family IN scatter OUTLINE assembly.cpp outline.cpp HOST family.cpp
                 KOKKOS workload.cpp)
memstrata_family(spmv::family IN spmv OUTLINE outline.cpp HOST family.cpp KOKKOS workloads.cpp)
target_link_libraries(memstrata_kernels PRIVATE memstrata_spmv)
# cuSPARSE is loaded only when a case needs it, so the build takes nothing but its header.
if(MEMSTRATA_HAS_CUDA)
  find_path(CUSPARSE_INCLUDE_DIR cusparse.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(MEMSTRATA_HAS_CUDA AND CUSPARSE_INCLUDE_DIR)
  target_sources(memstrata_families PRIVATE spmv/cusparse.cpp)
  target_include_directories(memstrata_families SYSTEM PRIVATE ${CUSPARSE_INCLUDE_DIR})
  target_link_libraries(memstrata_families PRIVATE CUDA::cudart ${CMAKE_DL_LIBS})
  target_compile_definitions(memstrata_families PRIVATE MEMSTRATA_HAS_CUSPARSE)
endif()
memstrata_family(vector_add::family IN vector_add KOKKOS family.cpp)
memstrata_family(stream::family IN stream OUTLINE outline.cpp HOST family.cpp
                 BOTH_FORMS plain.cpp tuned.cpp workload.cpp KOKKOS_KERNELS kokkos_kernels.cpp)
memstrata_family(
  bandwidth::family
  HOST bandwidth/family.cpp
  KOKKOS common/level_walk/waiting.cpp
  BOTH_FORMS common/level_walk/kernel.cpp common/level_walk/workload.cpp)
memstrata_family(latency::family IN latency OUTLINE layout.cpp HOST family.cpp BOTH_FORMS chase.cpp
                 CPU_FORM loaded_cpu.cpp KOKKOS loaded_gpu.cpp)
memstrata_family(latency::translation_family IN latency HOST translation.cpp)
memstrata_family(latency::cache_line_family IN latency HOST cache_line.cpp)
memstrata_family(random_access::family IN random_access HOST family.cpp KOKKOS workload.cpp)
memstrata_family(core_to_core::family IN core_to_core HOST family.cpp pairs.cpp ping_pong.cpp
                 KOKKOS atomics.cpp)
target_link_libraries(memstrata_families PRIVATE $<BUILD_INTERFACE:PkgConfig::hwloc>)
memstrata_family(flops::family IN flops KOKKOS family.cpp)
memstrata_family(energy::family IN energy HOST family.cpp)
memstrata_family(memory_type::family IN memory_type HOST family.cpp rounds.cpp
                 CUDA kernels.cu round_trip.cu)
memstrata_family(transfer::family IN transfer HOST family.cpp CUDA engines.cu lane.cu workload.cu)
memstrata_family(buffer_alloc::family IN buffer_alloc HOST family.cpp workload.cpp
                 CUDA cuda_apis.cu KOKKOS kokkos_api.cpp)
memstrata_family(integrity::family IN integrity HOST family.cpp patterns.cpp tester.cpp workload.cpp
                 BOTH_FORMS kokkos_memory.cpp)
memstrata_family(soak::family IN soak HOST family.cpp BOTH_FORMS arithmetic.cpp memory.cpp
                 CUDA links.cu)
# The sources of these are in allocator/.
memstrata_family(alloc::alloc_family)
memstrata_family(alloc::churn_family)
memstrata_family(alloc::fill_family)
memstrata_family(alloc::drift_family)
memstrata_family(alloc::write_family)
memstrata_family(alloc::work_family)
memstrata_family(alloc::graph_family)
memstrata_family(alloc::service::family)
memstrata_family(
  pattern::family IN pattern
  OUTLINE config.cpp layout.cpp tiling.cpp
  HOST family.cpp indices.cpp spatter_file.cpp
  KOKKOS kernels.cpp workload.cpp)

file(CONFIGURE OUTPUT families.cpp @ONLY CONTENT [[
#include "kernels/families.hpp"
namespace memstrata {
@declarations@
std::vector<Family> all_families() { return {@calls@}; }
}
]])
add_library(memstrata_catalogue STATIC ${CMAKE_CURRENT_BINARY_DIR}/families.cpp)
target_link_libraries(memstrata_catalogue PUBLIC memstrata_families memstrata_allocator)
