memstrata_family(HOST family.cpp)
