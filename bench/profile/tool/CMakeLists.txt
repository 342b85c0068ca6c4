# Reads what the Kokkos Tools library writes.
add_library(memstrata_profile_record STATIC record.cpp)
target_link_libraries(memstrata_profile_record PRIVATE memstrata_options)

# The library's logic, which needs neither Kokkos nor a GPU.
add_library(memstrata_recorder STATIC copy_comparison.cpp gpu_calls.cpp record_file.cpp recorder.cpp
                                      sampling.cpp timeline.cpp)
target_link_libraries(memstrata_recorder PUBLIC memstrata_options)
set_target_properties(memstrata_recorder PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                    CXX_VISIBILITY_PRESET hidden)

# The Kokkos Tools library. It enters programs that other compilers built, so it exports only Kokkos'
# hooks and brings its own C++ library where the toolchain has a static one.
add_library(memstrata_profile_tool MODULE hooks.cpp)
target_link_libraries(memstrata_profile_tool PRIVATE memstrata_recorder Threads::Threads
                                                     ${CMAKE_DL_LIBS})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(memstrata_profile_tool PRIVATE LINKER:--version-script=${exports}
                    LINKER:--as-needed LINKER:--gc-sections LINKER:-z,nodelete)
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ has_static_libstdcxx)
if(has_static_libstdcxx)
  target_link_options(memstrata_profile_tool PRIVATE -static-libstdc++)
endif()
set_target_properties(
  memstrata_profile_tool
  PROPERTIES OUTPUT_NAME memstrata_profile LINK_DEPENDS ${exports}
             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/memstrata)
install(TARGETS memstrata_profile_tool LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/memstrata)
target_compile_definitions(memstrata_profile_tool PRIVATE MEMSTRATA_HAS_CUPTI=0)
