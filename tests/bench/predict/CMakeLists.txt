memstrata_gtest(
  model
  SOURCES pattern_test.cpp rates_test.cpp reuse_test.cpp simulation_test.cpp
  LIBRARIES memstrata_model GTest::gtest_main)

set(pytest ${PYTEST} ${pytest_options} ${CMAKE_CURRENT_SOURCE_DIR})
set(environment TOOLS=${PROJECT_BINARY_DIR}/bin UNPACKS=$<BOOL:${LibArchive_FOUND}>
                ANALYSES=$<BOOL:${MEMSTRATA_ANALYSIS}>)
memstrata_test(predict COMMAND ${pytest} -k "not test_with_bench" ENVIRONMENT ${environment})
memstrata_test(predict_with_bench GPU ${backend_needs_gpu} COMMAND ${pytest} -k test_with_bench
               ENVIRONMENT ${environment})
