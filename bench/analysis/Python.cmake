# Sets MEMSTRATA_PYTHON to the first python3 that can run the analysis, if there is one. The first
# on PATH often cannot see the system's packages.
function(memstrata_check_python result candidate)
  execute_process(
    COMMAND ${candidate} -c [[
import importlib.util, sys
import matplotlib
found = all(map(importlib.util.find_spec, ["numpy", "scipy", "jinja2"]))
sys.exit(not (found and sys.version_info >= (3, 10) and matplotlib.__version_info__ >= (3, 6)))]]
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_program(MEMSTRATA_PYTHON python3 VALIDATOR memstrata_check_python
             DOC "The Python that bench-compare and bench-report start")
