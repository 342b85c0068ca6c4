memstrata_gtest(
  sparse
  SOURCES host_sliced_ell_test.cpp matrix_market_test.cpp mesh_file_test.cpp reorder_test.cpp
          matrix_test.cpp mesh_order_test.cpp
  LIBRARIES memstrata_sparse memstrata_core fmt::fmt GTest::gtest_main)
target_compile_definitions(sparse_test PRIVATE SPARSE_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

# MESH_PYTHON in the environment names a Python with the formats' libraries; by default, python3.
memstrata_test(
  converter GPU ${backend_needs_gpu}
  COMMAND ${PYTEST} ${pytest_options} ${CMAKE_CURRENT_SOURCE_DIR}/test_converter.py
  ENVIRONMENT BENCH=$<TARGET_FILE:bench> BENCH_CONVERT=${PROJECT_BINARY_DIR}/bin/bench-convert
              UNPACKS=$<BOOL:${LibArchive_FOUND}>)
