# This library turns a machine's rates and a case's indices into time and energy. It runs no kernel.
add_library(
  memstrata_model STATIC
  model/cost.cpp model/gather.cpp model/layouts.cpp model/pattern.cpp model/product_tiles.cpp
  model/rates.cpp model/reuse.cpp model/scatter.cpp model/spmv.cpp model/stream.cpp model/walk.cpp
  model/gpu/csr_kernels.cpp model/gpu/launch.cpp model/gpu/memory_path.cpp
  model/gpu/multiprocessor.cpp model/gpu/product_kernel.cpp model/gpu/slice_kernels.cpp model/gpu/trace.cpp)
target_link_libraries(memstrata_model PUBLIC memstrata_outlines PRIVATE fmt::fmt)

# bench links this for --suite=model, and bench-predict reads a model by the same definitions.
add_library(memstrata_model_suite STATIC rate_cases.cpp suite.cpp)
target_link_libraries(memstrata_model_suite PUBLIC memstrata_commands memstrata_outlines)

add_executable(bench-predict command.cpp formats.cpp main.cpp model_file.cpp prediction.cpp
                             read_rates.cpp)
target_link_libraries(bench-predict PRIVATE memstrata_advice memstrata_judge memstrata_model
                                            memstrata_model_suite fmt::fmt)
set_target_properties(bench-predict PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
