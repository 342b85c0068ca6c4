#pragma once

#include <functional>

#include "core/family/workload.hpp"
#include "kernels/gather/arrays.hpp"
#include "kernels/gather/reference.hpp"
#include "kernels/gather/work.hpp"

namespace memstrata::gather {

template <class Source>
using WindowKernel = std::function<void(const Arrays<Source>&)>;

// The formulas and check that the plain, tuned and paired kernels have in common.
template <class Source>
std::unique_ptr<Workload> window_workload(const Arrays<Source>& arrays, std::uint64_t seed,
                                          const WindowKernel<Source>& kernel,
                                          const Counters& counters = {}) {
  const Shape shape = arrays.shape;
  return workload_of(
      {.work = gather_work(window_totals(shape), shape, 0),
       .reset = [=] { poison_array("Gather::poison", arrays.output); },
       .run = [=] { kernel(arrays); },
       .verify = [=] { return check_output(arrays.output, WindowRows(shape, seed), shape, seed); },
       .counters = [=](const Timing&) { return counters; }});
}

}  // namespace memstrata::gather
