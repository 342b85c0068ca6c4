add_executable(particles ${PROJECT_SOURCE_DIR}/examples/profile/particles.cpp)
target_link_libraries(particles PRIVATE memstrata_options memstrata_kokkos)

memstrata_gtest(
  profiles
  SOURCES profile_test.cpp
  LIBRARIES memstrata_profiles GTest::gtest_main
  ENVIRONMENT TOOL=$<TARGET_FILE:memstrata_profile_tool> PARTICLES=$<TARGET_FILE:particles>)
if(memstrata_backend MATCHES "^(serial|openmp|threads)$")
  target_sources(profiles_test PRIVATE example_test.cpp)
  add_dependencies(profiles_test memstrata_profile_tool particles)
endif()

set(pytest ${PYTEST} ${pytest_options})
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(environment TOOLS=${PROJECT_BINARY_DIR}/bin PARTICLES=$<TARGET_FILE:particles>
                BACKEND=${memstrata_backend})
if(MEMSTRATA_MPI)
  list(APPEND environment MPIEXEC=${MPIEXEC_EXECUTABLE})
endif()
memstrata_test(profile COMMAND ${pytest} ${here}/test_program.py ${here}/test_limits.py
                               ${here}/test_outputs.py ENVIRONMENT ${environment})
memstrata_test(profile_example GPU ${backend_needs_gpu} COMMAND ${pytest} ${here}/test_example.py
               ENVIRONMENT ${environment})
