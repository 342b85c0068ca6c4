add_executable(
  bench-fleet
  attendance.cpp baselines.cpp census.cpp doubts.cpp drain_list.cpp equipment.cpp examination.cpp
  expectations.cpp files.cpp fleet.cpp formats.cpp hardware.cpp history.cpp json.cpp main.cpp
  options.cpp outliers.cpp page.cpp peers.cpp prepared_run.cpp prometheus.cpp recorded.cpp
  slots.cpp statistics.cpp suspects.cpp track.cpp verdict.cpp)
target_link_libraries(bench-fleet PRIVATE memstrata_judge fmt::fmt nlohmann_json::nlohmann_json
                                          Threads::Threads)
set_target_properties(bench-fleet PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS bench-fleet)
