memstrata_family(
  HOST family.cpp
  CUDA engines.cu lane.cu workload.cu)
