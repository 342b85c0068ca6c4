find_package(simdjson REQUIRED)
pkg_check_modules(pcre2_32 REQUIRED IMPORTED_TARGET libpcre2-32>=10.34)
get_target_property(simdjson_library simdjson::simdjson LOCATION)

# It reads results and judges them, and needs neither Kokkos nor hwloc.
add_library(
  memstrata_judge STATIC
  baseline.cpp contexts.cpp fact.cpp fitness.cpp folding.cpp hardware.cpp health.cpp
  health_errors.cpp
  health_evidence.cpp health_readings.cpp json.cpp limits.cpp matching.cpp older_files.cpp ranks.cpp
  reading.cpp run.cpp sample.cpp selection.cpp syntax_error.cpp terminal.cpp text.cpp verdict.cpp)
target_link_libraries(
  memstrata_judge
  PUBLIC memstrata_base
  PRIVATE fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
          $<BUILD_INTERFACE:PkgConfig::pcre2_32> $<BUILD_INTERFACE:simdjson::simdjson>
  INTERFACE "$<INSTALL_INTERFACE:${pcre2_32_LINK_LIBRARIES};${simdjson_library}>")
target_include_directories(memstrata_judge SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
