set(pytest ${PYTEST} ${pytest_options})
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(environment BUILD_FOLDER=${PROJECT_BINARY_DIR} CMAKE=${CMAKE_COMMAND} CPACK=${CMAKE_CPACK_COMMAND})

memstrata_test(install COMMAND ${pytest} ${here}/test_files.py ENVIRONMENT ${environment})
memstrata_test(
  install_run GPU ${backend_needs_gpu}
  COMMAND ${pytest} ${here}/test_own_family.py ${here}/test_relocation.py
          ${here}/test_schedulers.py ${here}/test_walkthroughs.py
  ENVIRONMENT ${environment})
# Both write install_manifest.txt.
set_property(TEST install install_run APPEND PROPERTY RESOURCE_LOCK install)

option(MEMSTRATA_ARCHIVE_TEST "Also build a source archive" $ENV{MEMSTRATA_ARCHIVE_TEST})
if(MEMSTRATA_ARCHIVE_TEST)
  memstrata_test(
    source_archive GPU ${backend_needs_gpu}
    COMMAND ${pytest} ${here}/test_source_archive.py
    ENVIRONMENT ${environment})
endif()
