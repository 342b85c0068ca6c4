# A script, run at every build so that the commit is never stale. It rewrites `output` only on a
# change.

# git archive fills this in; see .gitattributes.
set(commit "$Format:%h$")
if(commit MATCHES "Format")
  set(commit "")
  if(EXISTS "${source}/.git")
    execute_process(COMMAND git describe --always --dirty --exclude=* WORKING_DIRECTORY "${source}"
                    OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  if(NOT commit)
    set(commit unknown)
  endif()
endif()
configure_file("${source}/bench/results/build_info.cpp.in" "${output}" @ONLY)
