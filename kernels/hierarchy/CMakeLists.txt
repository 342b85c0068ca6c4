memstrata_family(HOST levels.cpp plateaus.cpp)
