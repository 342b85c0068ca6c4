# Reads what the Kokkos Tools library writes.
add_library(memstrata_profile_record STATIC record.cpp)
target_link_libraries(memstrata_profile_record PRIVATE memstrata_options)
