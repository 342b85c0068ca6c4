# From a machine's rates and a case's indices to its time and energy. It runs no kernel.
add_library(memstrata_model STATIC cost.cpp gather.cpp layouts.cpp model.cpp pattern.cpp rates.cpp
                                   requests.cpp reuse.cpp scatter.cpp stream.cpp walk.cpp)
target_link_libraries(memstrata_model PUBLIC memstrata_outlines PRIVATE fmt::fmt)
