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
# Those programs have no sanitizer's runtime.
target_compile_options(memstrata_recorder PRIVATE -fno-sanitize=all)
target_compile_options(memstrata_profile_tool PRIVATE -fno-sanitize=all)
target_link_options(memstrata_profile_tool PRIVATE -fno-sanitize=all)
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

# CUPTI is loaded at run time. Its range profiler came with CUDA 12.6.
set(has_cupti OFF)
find_path(CUPTI_INCLUDE_DIR cupti_range_profiler.h NO_DEFAULT_PATH
          PATHS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
if(MEMSTRATA_HAS_CUDA AND CUDA_cupti_LIBRARY AND CUPTI_INCLUDE_DIR)
  set(has_cupti ON)
  cmake_path(GET CUDA_cupti_LIBRARY PARENT_PATH cupti_folder)
  target_sources(memstrata_profile_tool PRIVATE cupti/api.cpp cupti/counters.cpp cupti/events.cpp
                                                cupti/launch_sampler.cpp cupti/tracer.cpp)
  target_include_directories(memstrata_profile_tool SYSTEM PRIVATE ${CUPTI_INCLUDE_DIR}
                                                                   ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(
    memstrata_profile_tool PRIVATE MEMSTRATA_CUPTI_FOLDER="${cupti_folder}"
                                   MEMSTRATA_CUPTI_NAME="libcupti.so.${CUDAToolkit_VERSION_MAJOR}")
endif()
if(MEMSTRATA_HAS_CUDA AND NOT has_cupti)
  message(STATUS "memstrata: no CUPTI of CUDA 12.6 or later was found, so bench-profile will fence "
                 "kernels and count no bytes")
endif()
set(MEMSTRATA_HAS_CUPTI ${has_cupti} CACHE INTERNAL "The profiling library can use CUPTI")
target_compile_definitions(memstrata_profile_tool PRIVATE MEMSTRATA_HAS_CUPTI=$<BOOL:${has_cupti}>)
