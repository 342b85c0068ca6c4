set(pytest ${PYTEST} ${pytest_options})
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(environment BUILD_FOLDER=${PROJECT_BINARY_DIR} CMAKE=${CMAKE_COMMAND} CPACK=${CMAKE_CPACK_COMMAND})

memstrata_test(install COMMAND ${pytest} ${here}/test_files.py ${here}/test_pages.py
               ENVIRONMENT ${environment})
memstrata_test(
  install_run GPU ${backend_needs_gpu}
  COMMAND ${pytest} ${here}/test_heap.py ${here}/test_manual.py ${here}/test_own_family.py
          ${here}/test_relocation.py ${here}/test_schedulers.py ${here}/test_solver.py
  # Without huge pages, most of the time would go into page faults.
  ENVIRONMENT ${environment} GLIBC_TUNABLES=glibc.malloc.hugetlb=1
              PARTICLES=$<TARGET_FILE:particles>)
# Both write install_manifest.txt.
set_property(TEST install install_run APPEND PROPERTY RESOURCE_LOCK install)
# CTest starts the costliest tests first, so that none is left to run alone at the end.
set_property(TEST install_run PROPERTY COST 60)
