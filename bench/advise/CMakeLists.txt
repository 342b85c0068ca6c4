# This library ranks candidates and words the advice, for bench and for bench-predict.
add_library(memstrata_advice STATIC adviser.cpp candidates.cpp ranking.cpp report.cpp schedule.cpp)
target_link_libraries(memstrata_advice PUBLIC memstrata_commands memstrata_outlines PRIVATE fmt::fmt)

add_library(memstrata_advise STATIC mode.cpp order_mode.cpp)
target_link_libraries(memstrata_advise PUBLIC memstrata_advice memstrata_harness PRIVATE fmt::fmt)
