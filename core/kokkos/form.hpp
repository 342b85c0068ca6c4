#pragma once

// A GPU build compiles some kernels a second time, for the host's CPUs, with MEMSTRATA_HOST_SPACE.
// Whatever differs between the two is in an inline namespace of this name, so they link together.
#ifndef MEMSTRATA_FORM
#if !defined(MEMSTRATA_HOST_SPACE) &&                                     \
    (defined(MEMSTRATA_BACKEND_CUDA) || defined(MEMSTRATA_BACKEND_HIP) || \
     defined(MEMSTRATA_BACKEND_SYCL))
#define MEMSTRATA_FORM for_gpu
#else
#define MEMSTRATA_FORM for_cpu
#endif
#endif
