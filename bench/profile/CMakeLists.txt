add_subdirectory(tool)

# It links neither Kokkos nor OpenMP, whose runtime would bind it, and so the program, to one core.
add_library(memstrata_profiles STATIC child.cpp findings.cpp json.cpp labels.cpp machine_limits.cpp
                                      placement.cpp profile.cpp records.cpp text.cpp)
target_link_libraries(memstrata_profiles PUBLIC memstrata_judge memstrata_profile_record
                      PRIVATE fmt::fmt)
file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(
  memstrata_profiles
  PUBLIC MEMSTRATA_PROFILE_BACKEND="${memstrata_backend}"
         MEMSTRATA_PROFILE_LIBRARY_FOLDER="${library_folder}"
         MEMSTRATA_PROFILE_VERSION="${PROJECT_VERSION}")

add_executable(bench-profile main.cpp ../measure/mpi/launcher.cpp)
target_link_libraries(bench-profile PRIVATE memstrata_profiles fmt::fmt)
set_target_properties(bench-profile PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS bench-profile)
