# bench-report: its launcher, the Python that draws, and the program that describes the results.
option(MEMSTRATA_ANALYSIS "Provide bench-report, and the page of bench-fleet" ON)
if(NOT MEMSTRATA_ANALYSIS)
  return()
endif()

include(GNUInstallDirs)
include(${CMAKE_CURRENT_SOURCE_DIR}/Python.cmake)
memstrata_find_python(MEMSTRATA_PYTHON "The Python that bench-report starts")
set(python python3)
if(MEMSTRATA_PYTHON)
  set(python ${MEMSTRATA_PYTHON})
else()
  message(STATUS "memstrata: no Python with Matplotlib and Jinja2 was found; "
                 "bench-report will start the python3 on PATH")
endif()

pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
add_executable(bench-report-data data/main.cpp data/privacy.cpp data/run_description.cpp
                                 data/traces.cpp)
target_link_libraries(bench-report-data PRIVATE memstrata_judge fmt::fmt PkgConfig::pcre2)

set(folder ${CMAKE_CURRENT_SOURCE_DIR})
set(libexec ${PROJECT_BINARY_DIR}/libexec/memstrata)
set_target_properties(bench-report-data PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${libexec})
configure_file(launcher.sh.in ${PROJECT_BINARY_DIR}/bin/bench-report @ONLY)

# The installed launcher finds the rest from its own place, so that the installation can move.
set(own_folder "$(dirname \"$(readlink -f \"$0\")\")")
file(RELATIVE_PATH folder ${CMAKE_INSTALL_FULL_BINDIR}
     ${CMAKE_INSTALL_FULL_DATADIR}/memstrata/analysis)
file(RELATIVE_PATH libexec ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/memstrata)
string(PREPEND folder "${own_folder}/")
string(PREPEND libexec "${own_folder}/")
configure_file(launcher.sh.in installed/bench-report @ONLY)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/installed/bench-report TYPE BIN COMPONENT analysis)
install(TARGETS bench-report-data DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/memstrata
        COMPONENT analysis)
install(DIRECTORY memstrata DESTINATION ${CMAKE_INSTALL_DATADIR}/memstrata/analysis
        COMPONENT analysis PATTERN __pycache__ EXCLUDE)
install(FILES main.py DESTINATION ${CMAKE_INSTALL_DATADIR}/memstrata/analysis COMPONENT analysis)
