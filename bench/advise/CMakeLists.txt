add_library(memstrata_advise STATIC adviser.cpp mode.cpp ranking.cpp)
target_link_libraries(memstrata_advise PUBLIC memstrata_harness memstrata_outlines PRIVATE fmt::fmt)
