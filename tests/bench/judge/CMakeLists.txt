memstrata_gtest(
  judge
  SOURCES health_test.cpp matching_test.cpp reading_test.cpp verdict_test.cpp
  LIBRARIES memstrata_judge fmt::fmt GTest::gtest_main
  ENVIRONMENT JUDGE_TESTS=${CMAKE_CURRENT_SOURCE_DIR})

memstrata_test(
  agreement
  COMMAND ${PYTEST} ${pytest_options} ${CMAKE_CURRENT_SOURCE_DIR}
  ENVIRONMENT TOOLS=${PROJECT_BINARY_DIR}/bin PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/bench/analysis)
