# Adds the readers to memstrata_sparse, and provides the converter as the program bench-convert.
target_sources(
  memstrata_sparse
  PRIVATE io/converter.cpp io/market_entries.cpp io/market_lines.cpp io/matrix_market.cpp
          io/mesh_file.cpp io/petsc.cpp io/point_array.cpp io/point_columns.cpp)

# CMake runs again when the script changes, since it is the input of configure_file.
configure_file(io/bench_convert.py ${PROJECT_BINARY_DIR}/bin/bench-convert COPYONLY)
install(PROGRAMS io/bench_convert.py TYPE BIN RENAME bench-convert)

# converter.cpp holds the script as a string.
file(READ io/bench_convert.py converter_script)
file(CONFIGURE OUTPUT generated/bench_convert.inc CONTENT [[R"python(@converter_script@)python"]] @ONLY)
target_include_directories(memstrata_sparse PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
