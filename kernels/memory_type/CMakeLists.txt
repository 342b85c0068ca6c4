memstrata_family(
  HOST family.cpp rounds.cpp
  CUDA kernels.cu round_trip.cu)
