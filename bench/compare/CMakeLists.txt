add_executable(bench-compare comparison.cpp formats.cpp gate.cpp main.cpp profiles.cpp
                             tables.cpp)
target_link_libraries(bench-compare PRIVATE memstrata_judge CLI11::CLI11 fmt::fmt)
set_target_properties(bench-compare PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS bench-compare COMPONENT analysis)
