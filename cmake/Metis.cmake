# METIS is optional, and has no CMake package. Sets MEMSTRATA_HAS_METIS.

find_path(METIS_INCLUDE_DIR metis.h HINTS ${METIS_ROOT} ENV METIS_ROOT PATH_SUFFIXES include)
find_library(METIS_LIBRARY metis HINTS ${METIS_ROOT} ENV METIS_ROOT PATH_SUFFIXES lib)
option(MEMSTRATA_METIS "Use METIS for order=partition, if it is found" ON)
set(MEMSTRATA_HAS_METIS OFF)
if(MEMSTRATA_METIS AND METIS_INCLUDE_DIR AND METIS_LIBRARY)
  set(MEMSTRATA_HAS_METIS ON)
else()
  message(STATUS "memstrata: without METIS, so order=partition is left out")
endif()
