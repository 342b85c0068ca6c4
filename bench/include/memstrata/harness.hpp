#pragma once

// All that a program with families of its own includes. docs/architecture.md lists the names that
// will keep working; the headers below are not themselves part of that promise.

#include "bench/program.hpp"
#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/kokkos/check.hpp"

#if !defined(__OPTIMIZE__) && !defined(MEMSTRATA_DEVICE_CODE)
#pragma message("these kernels are not optimised, so their figures will be too low")
#endif
