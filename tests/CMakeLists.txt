find_package(GTest REQUIRED)
find_program(PYTEST NAMES pytest pytest-3 REQUIRED)

set(backend_needs_gpu OFF)
if("CUDA" IN_LIST Kokkos_DEVICES)
  set(backend_needs_gpu NVIDIA)
elseif("HIP" IN_LIST Kokkos_DEVICES)
  set(backend_needs_gpu AMD)
endif()

# CTest hides the output of a test that passes, so skips go to a file that it prints at the end.
set(skip_log ${PROJECT_BINARY_DIR}/skipped.txt)
set(support ${CMAKE_CURRENT_SOURCE_DIR}/support)
set(left_out ${CMAKE_CURRENT_BINARY_DIR}/left_out.txt)
file(WRITE ${left_out} "")
foreach(part ANALYSIS CUDA MPI)
  if(NOT MEMSTRATA_${part})
    file(APPEND ${left_out} "the tests that need MEMSTRATA_${part}: it is off in this build\n")
  endif()
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CTestCustom.cmake CONTENT [[
set(CTEST_CUSTOM_PRE_TEST [=["@CMAKE_COMMAND@" -E copy "@left_out@" "@skip_log@"]=])
set(CTEST_CUSTOM_POST_TEST [=["@support@/show_skips" "@skip_log@"]=])
]] @ONLY)
set(pytest_options -q -rs -p no:cacheprovider -p log_skips -p idle_cores)

if(POLICY CMP0174)
  cmake_policy(SET CMP0174 NEW)  # GPU may be empty
endif()

# With a vendor as GPU, the test has the label gpu and is skipped where there is none.
function(memstrata_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "GPU" "COMMAND;ENVIRONMENT")
  list(GET test_COMMAND 0 program)
  if(TARGET ${program})
    list(POP_FRONT test_COMMAND)
    list(PREPEND test_COMMAND ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${program}>)
  endif()
  if(test_GPU)
    add_test(NAME ${name} COMMAND ${support}/needs_gpu ${test_GPU} ${test_COMMAND})
    set_tests_properties(${name} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
  else()
    add_test(NAME ${name} COMMAND ${test_COMMAND})
  endif()
  list(APPEND test_ENVIRONMENT TEST_NAME=${name} SKIP_LOG=${skip_log} PYTHONDONTWRITEBYTECODE=1
       IDLE_CORES=$<TARGET_FILE:idle_cores>)
  set_tests_properties(
    ${name} PROPERTIES ENVIRONMENT "${test_ENVIRONMENT}" TIMEOUT 1200
                       ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_append:${support})
endfunction()

function(memstrata_gtest name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "GPU" "SOURCES;LIBRARIES;ENVIRONMENT")
  add_executable(${name}_test ${test_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${test_LIBRARIES} GTest::gmock)
  memstrata_test(${name} GPU "${test_GPU}" COMMAND ${name}_test ENVIRONMENT ${test_ENVIRONMENT})
endfunction()

add_library(idle_cores MODULE support/idle_cores.cpp)
target_link_libraries(idle_cores PRIVATE ${CMAKE_DL_LIBS})
# It is loaded into shells too, which have no sanitizer's runtime.
target_compile_options(idle_cores PRIVATE -fno-sanitize=all)
target_link_options(idle_cores PRIVATE -fno-sanitize=all)
add_library(label_tool MODULE support/label_tool.cpp)
add_executable(faulty_bench support/faulty_bench.cpp)
target_link_libraries(faulty_bench PRIVATE memstrata_harness)
add_executable(replay_bench support/replay_bench.cpp)
target_link_libraries(replay_bench PRIVATE memstrata_harness)

memstrata_gtest(
  core
  SOURCES core/base/random_test.cpp core/base/trial_test.cpp core/base/units_test.cpp
          core/base/console_test.cpp core/base/parallel_test.cpp
          core/family/footprint_test.cpp core/machine/core_wait_test.cpp
          core/machine/cpu_limits_test.cpp core/machine/gpu_facts_test.cpp
          core/machine/host_test.cpp core/machine/host_memory_test.cpp core/machine/nvml_test.cpp
          core/machine/powercap_test.cpp core/machine/topology_test.cpp
          core/base/file_lines_test.cpp core/machine/edac_test.cpp core/machine/socket_sensors_test.cpp
  LIBRARIES memstrata_core GTest::gtest_main
  ENVIRONMENT STAND_IN_LIBRARY=$<TARGET_FILE:stand_in>)

memstrata_gtest(
  aligned_new
  SOURCES bench/measure/aligned_new_test.cpp ${PROJECT_SOURCE_DIR}/bench/measure/aligned_new.cpp
  LIBRARIES memstrata_options GTest::gtest_main)

memstrata_gtest(
  harness GPU ${backend_needs_gpu}
  SOURCES bench/cli/axis_syntax_test.cpp bench/plan/plan_test.cpp bench/measure/energy_test.cpp
          bench/measure/measurement_test.cpp bench/measure/ranks_test.cpp
          bench/cli/families_test.cpp bench/results/results_test.cpp bench/report/tables_test.cpp
          kernels/hierarchy_test.cpp kernels/host_link_test.cpp kernels/other_gpus_test.cpp
          kernels/node_test.cpp bench/accept/verdict_test.cpp allocator/families_test.cpp
          bench/advise/adviser_test.cpp bench/discover/search_test.cpp
          bench/discover/findings_test.cpp
          kernels/indexed_test.cpp kernels/spatter_file_test.cpp
          kernels/cpu_pairs_test.cpp
          kernels/free_axes_test.cpp bench/expect/findings_test.cpp bench/report/description_test.cpp
          kernels/integrity_faults_test.cpp kernels/integrity_plan_test.cpp
          bench/measure/error_counts_test.cpp bench/soak/soak_test.cpp
          bench/report/summary_test.cpp bench/run/thread_binding_test.cpp
  LIBRARIES memstrata_bench GTest::gtest_main
  ENVIRONMENT H100_RESULT=${PROJECT_SOURCE_DIR}/examples/results/h100.json)

set(kernel_tests core/sparse/library_test.cpp
                 kernels/gather_test.cpp kernels/stream_test.cpp kernels/vector_add_test.cpp
                 kernels/bandwidth_test.cpp kernels/latency_test.cpp kernels/flops_test.cpp
                 kernels/random_access_test.cpp kernels/gather_csr_test.cpp
                 kernels/sliced_test.cpp kernels/pattern_test.cpp kernels/integrity_test.cpp
                 kernels/soak_test.cpp kernels/core_to_core_test.cpp)
memstrata_gtest(
  kernels GPU ${backend_needs_gpu}
  SOURCES kernels/main.cpp kernels/gather_cpu_test.cpp allocator/kokkos_heap_test.cpp
          kernels/loaded_latency_test.cpp kernels/spmv_test.cpp ${kernel_tests}
  LIBRARIES memstrata_families memstrata_spmv memstrata_backend memstrata_kokkos memstrata::heap)
add_subdirectory(emulated_gpu)

memstrata_test(
  expect GPU ${backend_needs_gpu}
  COMMAND ${PYTEST} ${pytest_options} ${CMAKE_CURRENT_SOURCE_DIR}/bench/expect
  ENVIRONMENT REPLAY_BENCH=$<TARGET_FILE:replay_bench>
              PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/bench/judge:${CMAKE_CURRENT_SOURCE_DIR}/bench/analysis)

memstrata_test(architectures COMMAND ${CMAKE_COMMAND} -P
                                     ${CMAKE_CURRENT_SOURCE_DIR}/cmake/architectures.cmake)

memstrata_test(run_script COMMAND ${PYTEST} ${pytest_options} ${CMAKE_CURRENT_SOURCE_DIR}/test_run.py)
memstrata_test(layers COMMAND ${PYTEST} ${pytest_options} ${CMAKE_CURRENT_SOURCE_DIR}/test_layers.py)
memstrata_test(sweep COMMAND ${PYTEST} ${pytest_options} ${CMAKE_CURRENT_SOURCE_DIR}/test_sweep.py)

# For clang-tidy. tests/install/ builds these as a user would.
add_executable(stencil_example EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/family/stencil.cpp)
target_link_libraries(stencil_example PRIVATE memstrata_options memstrata::harness
                                              memstrata::families)
add_executable(solver_example EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/solver/solver.cpp)
target_link_libraries(solver_example PRIVATE memstrata_options memstrata::sparse)

add_subdirectory(allocator)
add_subdirectory(bench/analysis)
add_subdirectory(bench/advise)
add_subdirectory(bench/compare)
add_subdirectory(bench/fleet)
add_subdirectory(bench/judge)
add_subdirectory(bench/profile/tool)

if(MEMSTRATA_CUDA)
  memstrata_gtest(
    native GPU NVIDIA
    SOURCES kernels/native_test.cu
    LIBRARIES memstrata_families GTest::gtest_main)
  memstrata_test(
    cli_native GPU NVIDIA
    COMMAND ${PYTEST} ${pytest_options} -k native ${CMAKE_CURRENT_SOURCE_DIR}/cli
    ENVIRONMENT BENCH=$<TARGET_FILE:bench>)
endif()

if(MEMSTRATA_MPI)
  memstrata_test(
    mpi GPU ${backend_needs_gpu}
    COMMAND ${PYTEST} ${pytest_options} ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_mpi.py
    ENVIRONMENT BENCH=$<TARGET_FILE:bench> FAULTY_BENCH=$<TARGET_FILE:faulty_bench>
                MPIEXEC=${MPIEXEC_EXECUTABLE})
endif()

memstrata_test(
  cli GPU ${backend_needs_gpu}
  COMMAND ${PYTEST} ${pytest_options} -k "not native and not test_mpi"
          ${CMAKE_CURRENT_SOURCE_DIR}/cli
  ENVIRONMENT BENCH=$<TARGET_FILE:bench> FAULTY_BENCH=$<TARGET_FILE:faulty_bench>
              LABEL_TOOL=$<TARGET_FILE:label_tool> UNPACKS=$<BOOL:${LibArchive_FOUND}>
              PARTITIONS=$<BOOL:${MEMSTRATA_HAS_METIS}>)

add_subdirectory(stand_in)
add_subdirectory(core/sparse)
add_subdirectory(fuzz)
add_subdirectory(bench/predict)
add_subdirectory(bench/profile)
add_subdirectory(install)
