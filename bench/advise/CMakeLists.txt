add_library(memstrata_advise STATIC adviser.cpp mode.cpp ranking.cpp)
target_sources(memstrata_advise PRIVATE order_mode.cpp)
target_link_libraries(memstrata_advise PUBLIC memstrata_harness memstrata_outlines PRIVATE fmt::fmt)
