cmake_minimum_required(VERSION 3.25)
set(CMAKE_CXX_EXTENSIONS OFF)
project(neighbours LANGUAGES CXX)

# The heap works with any Kokkos, not only with the one that memstrata was built on.
find_package(Kokkos REQUIRED)
find_package(memstrata REQUIRED)
add_executable(neighbours neighbours.cpp)
target_link_libraries(neighbours PRIVATE memstrata::heap)

if(TARGET trilinos_kokkoscore)
  # Debian 12's Kokkos 3.4 is a part of Trilinos, whose targets carry no include path.
  target_link_libraries(neighbours PRIVATE ${Kokkos_LIBRARIES})
  target_include_directories(neighbours SYSTEM PRIVATE ${Kokkos_INCLUDE_DIRS})
else()
  target_link_libraries(neighbours PRIVATE Kokkos::kokkos)
endif()
