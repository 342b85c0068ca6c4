memstrata_gtest(
  sparse
  SOURCES host_sliced_ell_test.cpp matrix_market_test.cpp mesh_file_test.cpp reorder_test.cpp
  LIBRARIES memstrata_sparse memstrata_core fmt::fmt GTest::gtest_main)
target_compile_definitions(sparse_test PRIVATE SPARSE_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
