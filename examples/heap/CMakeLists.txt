cmake_minimum_required(VERSION 3.25)
project(lists LANGUAGES CXX CUDA)

find_package(memstrata REQUIRED)
add_executable(lists lists.cu)
target_link_libraries(lists PRIVATE memstrata::heap)
