#pragma once

// This is the only header that a program with families of its own includes. docs/libraries.md
// lists the names that will keep working. The headers below are not themselves part of that
// promise.

#include "bench/program.hpp"
#include "bench/results/build_info.hpp"
#include "bench/run/thread_binding.hpp"
#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/kokkos/check.hpp"

#if !defined(__OPTIMIZE__) && !defined(MEMSTRATA_DEVICE_CODE)
#pragma message("these kernels are not optimized, so their rates will be too low")
#endif

// find_package(memstrata) generates this header for each target that links memstrata::harness.
#if __has_include(<memstrata_target_build.hpp>)
#include <memstrata_target_build.hpp>
#else
#define MEMSTRATA_TARGET_COMPILER __VERSION__
#define MEMSTRATA_TARGET_FLAGS "unknown"
#define MEMSTRATA_TARGET_BUILD_TYPE "unknown"
#endif

namespace memstrata {

// This happens before the user's main, so that nothing in main runs twice.
[[maybe_unused]] static const bool threads_are_bound = (start_with_bound_threads(), true);

}  // namespace memstrata

namespace memstrata::build_info {

// Every file that includes this header may hold kernels, so each records how it was compiled.
[[maybe_unused]] static const bool recorded = record_user_code({
    .compiler = MEMSTRATA_TARGET_COMPILER,
#ifdef __OPTIMIZE__
    .flags = MEMSTRATA_TARGET_FLAGS,
#else
    .flags = MEMSTRATA_TARGET_FLAGS " (not optimized)",
#endif
    .build_type = MEMSTRATA_TARGET_BUILD_TYPE,
});

}  // namespace memstrata::build_info
