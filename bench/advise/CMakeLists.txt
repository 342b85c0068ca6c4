add_library(memstrata_advise STATIC adviser.cpp candidates.cpp mode.cpp order_mode.cpp ranking.cpp
                                    schedule.cpp)
target_link_libraries(memstrata_advise PUBLIC memstrata_harness memstrata_outlines PRIVATE fmt::fmt)
