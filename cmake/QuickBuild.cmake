# Shortens the build without changing how a timed kernel is compiled. This comes after all targets.

option(MEMSTRATA_QUICK_BUILD "Compile files together, and optimize less where nothing is timed" OFF)
if(NOT MEMSTRATA_QUICK_BUILD)
  return()
endif()

# These parse options, plan cases and write text. A target that is not named keeps the full
# optimization, as any must that holds a kernel or reads large inputs.
set(untimed_targets memstrata_accept memstrata_advice memstrata_advise memstrata_commands memstrata_harness
                    memstrata_model_suite bench-compare bench-fleet bench-predict bench-report-data
                    memstrata_profiles bench-profile)
# The heap is all headers, so only these tests show how it behaves when it is optimized.
set(optimized_tests heap_test heap_tsan_test)

memstrata_targets_below(targets ${PROJECT_SOURCE_DIR})

# All kernels share this precompiled header, unless they go to a GPU's compiler, which cannot read it.
if(NOT Kokkos_DEVICES MATCHES "CUDA|HIP|SYCL")
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(memstrata_precompiled OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(memstrata_precompiled PRIVATE memstrata_kokkos memstrata_options)
  target_precompile_headers(memstrata_precompiled PRIVATE <Kokkos_Core.hpp> <functional> <map>
                            <optional> <span> <variant>)
endif()

foreach(target IN LISTS targets)
  get_property(type TARGET ${target} PROPERTY TYPE)
  get_property(libraries TARGET ${target} PROPERTY LINK_LIBRARIES)
  if(type MATCHES "INTERFACE_LIBRARY|UTILITY")
    continue()
  endif()
  string(REGEX MATCH "memstrata_kokkos|memstrata::harness|emulated_kernels" has_kernels "${libraries}")
  # Otherwise Make would compile no library before those that it links are complete.
  set_target_properties(${target} PROPERTIES OPTIMIZE_DEPENDENCIES ON)

  # A compiler's inlining depends on the size of the whole file, so each kernel's file stays alone.
  # So do the tests' under nvcc, whose generated code confuses the unnamed namespaces of several files.
  if(NOT has_kernels OR (TARGET memstrata_precompiled AND NOT target IN_LIST product_targets))
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 32)
  elseif(TARGET memstrata_precompiled)
    target_precompile_headers(${target} REUSE_FROM memstrata_precompiled)
  endif()

  # Tests that hold kernels would run too long with no optimization at all.
  if(target IN_LIST untimed_targets)
    set(level -O1)
  elseif(target IN_LIST product_targets OR target IN_LIST optimized_tests)
    continue()
  elseif(has_kernels)
    set(level -O1)
  else()
    set(level -O0)
  endif()
  if(level STREQUAL "-O0" OR NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:${level}>)
  endif()
endforeach()

# Of an inline function that several files hold, the linker keeps the first copy. The kernels come
# first, so that they never call a copy that was optimized less.
get_property(libraries TARGET bench PROPERTY LINK_LIBRARIES)
set_property(TARGET bench PROPERTY LINK_LIBRARIES memstrata_catalogue memstrata_allocator
             memstrata_families memstrata_kernels memstrata_cpu_kernels memstrata_outlines ${libraries})
