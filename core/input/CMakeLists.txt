target_sources(memstrata_core PRIVATE file.cpp progress.cpp words.cpp)
