# Finds METIS, which is optional, and sets MEMSTRATA_HAS_METIS. Also finds Boost's headers.

find_path(METIS_INCLUDE_DIR metis.h HINTS ${METIS_ROOT} ENV METIS_ROOT PATH_SUFFIXES include)
find_library(METIS_LIBRARY metis HINTS ${METIS_ROOT} ENV METIS_ROOT PATH_SUFFIXES lib)
option(MEMSTRATA_METIS "Use METIS for order=partition, if it is found" ON)
set(MEMSTRATA_HAS_METIS OFF)
if(MEMSTRATA_METIS AND METIS_INCLUDE_DIR AND METIS_LIBRARY)
  # Upstream METIS 5.2 leaves it to its users to link GKlib.
  cmake_path(GET METIS_LIBRARY PARENT_PATH metis_folder)
  find_library(GKLIB_LIBRARY GKlib HINTS ${metis_folder})
  set(metis_libraries ${METIS_LIBRARY})
  if(GKLIB_LIBRARY)
    list(APPEND metis_libraries ${GKLIB_LIBRARY})
  endif()
  try_compile(metis_links SOURCE_FROM_CONTENT metis.cpp
              "#include <metis.h>\nauto* volatile used = METIS_PartGraphKway;\nint main() {}"
              CMAKE_FLAGS -DINCLUDE_DIRECTORIES=${METIS_INCLUDE_DIR}
              LINK_LIBRARIES ${metis_libraries} NO_CACHE)
  set(MEMSTRATA_HAS_METIS ${metis_links})
endif()
if(NOT MEMSTRATA_HAS_METIS)
  message(STATUS "memstrata: without a METIS that links, so order=partition is left out")
endif()

# bench/judge uses Boost's headers, which may be installed without its CMake package.
find_path(BOOST_INCLUDE_DIR boost/version.hpp HINTS ${Boost_ROOT} ENV Boost_ROOT PATH_SUFFIXES include)
