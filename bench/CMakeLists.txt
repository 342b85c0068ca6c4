memstrata_keep_folder_flags(memstrata_options ${CMAKE_CURRENT_SOURCE_DIR})
string(JOIN " " flags $<TARGET_PROPERTY:memstrata_options,MEMSTRATA_FLAGS_$<CONFIG>>
       ${memstrata_arch_flags} ${Kokkos_ARCH})
set(compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
if(MEMSTRATA_HAS_CUDA)
  string(APPEND compiler ", nvcc ${CMAKE_CUDA_COMPILER_VERSION}")
endif()
set(build_info ${CMAKE_CURRENT_BINARY_DIR}/build_info_values.cpp)
add_custom_target(
  memstrata_build_info
  COMMAND ${CMAKE_COMMAND} -Dsource=${PROJECT_SOURCE_DIR} -Doutput=${build_info}
          -Dversion=${PROJECT_VERSION} -Dcompiler=${compiler} -Dflags=${flags}
          -Dbuild_type=$<CONFIG> -Dgoogle_benchmark=${benchmark_VERSION}
          -P ${PROJECT_SOURCE_DIR}/cmake/BuildInfo.cmake
  BYPRODUCTS ${build_info}
  VERBATIM)

# What starts no backend, and so serves bench-predict too.
add_library(
  memstrata_commands STATIC
  cli/axis_syntax.cpp cli/combination.cpp cli/help.cpp cli/options.cpp cli/selection.cpp
  plan/plan.cpp
  plan/planner.cpp
  measure/counters.cpp measure/limits.cpp measure/outcome.cpp
  report/family_table.cpp report/file_formats.cpp report/grid.cpp report/tables.cpp
  results/build_info.cpp ${build_info})
target_link_libraries(
  memstrata_commands
  PUBLIC memstrata_core memstrata_judge $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
  PRIVATE $<BUILD_INTERFACE:CLI11::CLI11> fmt::fmt Threads::Threads)

add_library(
  memstrata_harness STATIC
  measure/case_runner.cpp measure/conditions.cpp measure/measurement.cpp measure/repetitions.cpp
  measure/error_counts.cpp measure/messages.cpp measure/workers.cpp
  measure/energy/probe.cpp measure/energy/trace.cpp
  measure/energy/trace_files.cpp
  measure/mpi/launcher.cpp measure/mpi/merge.cpp measure/mpi/protocol.cpp
  results/context.cpp results/gpu_state.cpp results/results.cpp
  report/context_text.cpp report/progress.cpp report/report.cpp report/summary.cpp
  run/no_cuda.cpp run/session.cpp run/signals.cpp run/thread_binding.cpp
  expect/baseline.cpp expect/findings.cpp
  own_families.cpp program.cpp)
target_link_libraries(memstrata_harness PUBLIC memstrata_commands memstrata_backend
                      PRIVATE benchmark::benchmark fmt::fmt Threads::Threads rt)

# The summary prints the same advice as ./run.
set(advice_file ${PROJECT_SOURCE_DIR}/cmake/cuda-kokkos-advice.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${advice_file})
file(READ ${advice_file} advice)
set(has_openmp false)
if(OPENMP IN_LIST Kokkos_DEVICES)
  set(has_openmp true)
endif()
file(CONFIGURE OUTPUT configured.cpp CONTENT [[
#include "bench/report/summary.hpp"
#include "bench/run/thread_binding.hpp"
const char* const memstrata::cuda_kokkos_advice = R"(@advice@)";
const bool memstrata::kokkos_has_openmp = @has_openmp@;
]] @ONLY)
target_sources(memstrata_harness PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/configured.cpp)

if(MEMSTRATA_MPI)
  target_sources(memstrata_harness PRIVATE measure/mpi/world.cpp)
  target_link_libraries(memstrata_harness PRIVATE MPI::MPI_CXX)
else()
  target_sources(memstrata_harness PRIVATE measure/mpi/alone.cpp)
endif()

# What a program with families of its own links.
add_library(memstrata_public_harness INTERFACE)
add_library(memstrata::harness ALIAS memstrata_public_harness)
target_link_libraries(memstrata_public_harness INTERFACE memstrata_harness memstrata_kokkos)
target_include_directories(memstrata_public_harness INTERFACE
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(memstrata_public_harness INTERFACE cxx_std_20)
# A family leaves most members of its structures to their defaults.
target_compile_options(memstrata_public_harness INTERFACE
                       $<$<COMPILE_LANGUAGE:CXX>:-Wno-missing-field-initializers>)

# The built-in families that such a program may run beside its own.
file(CONFIGURE OUTPUT builtin.cpp CONTENT [[
#include "bench/program.hpp"
namespace memstrata {
namespace bandwidth { Family family(); }
namespace flops { Family family(); }
namespace stream { Family family(); }
Family builtin::bandwidth() { return memstrata::bandwidth::family(); }
Family builtin::flops() { return memstrata::flops::family(); }
Family builtin::stream() { return memstrata::stream::family(); }
}
]])
add_library(memstrata_builtin STATIC ${CMAKE_CURRENT_BINARY_DIR}/builtin.cpp)
add_library(memstrata::families ALIAS memstrata_builtin)
target_link_libraries(memstrata_builtin PRIVATE memstrata_families)

add_library(memstrata_accept STATIC accept/cases.cpp accept/mode.cpp accept/report.cpp
                                    accept/verdict.cpp)
target_link_libraries(memstrata_accept PUBLIC memstrata_harness PRIVATE fmt::fmt)

add_library(memstrata_soak STATIC soak/mode.cpp soak/outputs.cpp soak/probes.cpp soak/record.cpp
                                  soak/steadiness.cpp soak/supervisor.cpp soak/targets.cpp)
target_link_libraries(memstrata_soak PUBLIC memstrata_accept memstrata_families PRIVATE fmt::fmt)

add_library(memstrata_discover STATIC discover/findings.cpp discover/mode.cpp discover/search.cpp)
target_link_libraries(memstrata_discover PUBLIC memstrata_harness memstrata_outlines
                      PRIVATE fmt::fmt)

# The harness with memstrata's own families, and the modes that need them.
add_library(memstrata_bench INTERFACE)
target_link_libraries(memstrata_bench INTERFACE memstrata_accept memstrata_advise memstrata_soak
                                                memstrata_discover memstrata_model_suite
                                                memstrata_catalogue)

add_executable(bench main.cpp measure/aligned_new.cpp)
target_link_libraries(bench PRIVATE memstrata_bench)

set_target_properties(bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_subdirectory(advise)
add_subdirectory(predict)
add_subdirectory(judge)
add_subdirectory(compare)
add_subdirectory(fleet)
add_subdirectory(analysis)
add_subdirectory(profile)
