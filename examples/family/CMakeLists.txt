cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Without optimization the rates are too low")
set(CMAKE_CXX_EXTENSIONS OFF)
project(stencil LANGUAGES CXX)

find_package(memstrata REQUIRED)
add_executable(stencil stencil.cpp)
target_link_libraries(stencil PRIVATE memstrata::harness memstrata::families)
