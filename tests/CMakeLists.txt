find_package(GTest REQUIRED)
find_program(PYTEST NAMES pytest pytest-3 REQUIRED)

set(backend_needs_gpu OFF)
if("CUDA" IN_LIST Kokkos_DEVICES)
  set(backend_needs_gpu ON)
endif()

# With GPU true, the test has the label gpu and is skipped where there is none.
function(memstrata_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "GPU" "COMMAND;ENVIRONMENT")
  if(test_GPU)
    add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/support/needs_gpu ${test_COMMAND})
    set_tests_properties(${name} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
  else()
    add_test(NAME ${name} COMMAND ${test_COMMAND})
  endif()
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_ENVIRONMENT}" TIMEOUT 1200)
endfunction()

function(memstrata_gtest name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "GPU" "SOURCES;LIBRARIES;ENVIRONMENT")
  add_executable(${name}_test ${test_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${test_LIBRARIES} GTest::gmock)
  memstrata_test(${name} GPU "${test_GPU}" COMMAND $<TARGET_FILE:${name}_test>
                 ENVIRONMENT ${test_ENVIRONMENT})
endfunction()

add_library(fake_nvml MODULE support/fake_nvml.cpp)
add_library(label_tool MODULE support/label_tool.cpp)
add_executable(faulty_bench support/faulty_bench.cpp)
target_link_libraries(faulty_bench PRIVATE memstrata_harness)

memstrata_gtest(
  core
  SOURCES core/footprint_test.cpp core/host_memory_test.cpp core/nvml_test.cpp
          core/powercap_test.cpp core/random_test.cpp core/units_test.cpp
  LIBRARIES memstrata_core GTest::gtest_main
  ENVIRONMENT FAKE_NVML=$<TARGET_FILE:fake_nvml>)

memstrata_gtest(
  harness GPU ${backend_needs_gpu}
  SOURCES bench/axis_syntax_test.cpp bench/energy_test.cpp bench/measurement_test.cpp
          bench/plan_test.cpp bench/ranks_test.cpp bench/tables_test.cpp kernels/hierarchy_test.cpp
          kernels/host_link_test.cpp allocator/families_test.cpp
  LIBRARIES memstrata_harness memstrata_catalogue GTest::gtest_main)

memstrata_gtest(
  kernels GPU ${backend_needs_gpu}
  SOURCES kernels/main.cpp kernels/gather_test.cpp kernels/stream_test.cpp
          kernels/vector_add_test.cpp kernels/bandwidth_test.cpp kernels/latency_test.cpp
          kernels/flops_test.cpp
  LIBRARIES memstrata_families memstrata_backend memstrata_kokkos)

add_subdirectory(allocator)
add_subdirectory(analysis)

if(MEMSTRATA_CUDA)
  memstrata_gtest(
    native GPU ON
    SOURCES kernels/native_test.cu
    LIBRARIES memstrata_families GTest::gtest_main)
  memstrata_test(
    cli_native GPU ON
    COMMAND ${PYTEST} -q -rs -p no:cacheprovider -k native ${CMAKE_CURRENT_SOURCE_DIR}/cli
    ENVIRONMENT BENCH=$<TARGET_FILE:bench> PYTHONDONTWRITEBYTECODE=1)
endif()

if(MEMSTRATA_MPI)
  memstrata_test(
    mpi GPU ${backend_needs_gpu}
    COMMAND ${PYTEST} -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_mpi.py
    ENVIRONMENT BENCH=$<TARGET_FILE:bench> FAULTY_BENCH=$<TARGET_FILE:faulty_bench>
                MPIEXEC=${MPIEXEC_EXECUTABLE} PYTHONDONTWRITEBYTECODE=1)
endif()

memstrata_test(
  cli GPU ${backend_needs_gpu}
  COMMAND ${PYTEST} -q -rs -p no:cacheprovider -k "not native and not test_mpi"
          ${CMAKE_CURRENT_SOURCE_DIR}/cli
  ENVIRONMENT BENCH=$<TARGET_FILE:bench> FAULTY_BENCH=$<TARGET_FILE:faulty_bench>
              LABEL_TOOL=$<TARGET_FILE:label_tool> PYTHONDONTWRITEBYTECODE=1)

add_subdirectory(files)
add_subdirectory(install)
