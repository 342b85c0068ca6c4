#pragma once

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#endif

// Marks a function that runs on the host and on the device, in a header that needs no Kokkos.
#if defined(__CUDACC__) || defined(__HIPCC__)
#define MEMSTRATA_PORTABLE __host__ __device__ __forceinline__
#else
#define MEMSTRATA_PORTABLE inline
#endif
