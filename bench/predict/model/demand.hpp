#pragma once

#include "bench/predict/model/gpu/launch.hpp"
#include "bench/predict/model/rates.hpp"
#include "bench/predict/model/reuse.hpp"
#include "core/family/family.hpp"

// Predicts a case from a machine's rates, in the way that docs/predict.md explains.
namespace memstrata::model {

// Counts what one pass of a kernel asks of a machine.
struct Demand {
  Work work;  // This is as bench counts it. Its dram_bytes are all that the pass touches.
  int launches = 1;
  Counters counters;  // These tell which layout was built.

  // A GPU's kernel over a matrix is simulated. Of the members below, only the arithmetic counts.
  std::optional<gpu::Pass> simulated;

  // These describe the arrays that are walked in order.
  double read_bytes = 0;
  double written_bytes = 0;
  bool writes_past_caches = false;
  double staged_bytes = 0;  // A GPU's teams also read this much from L2 into their scratch.
  double copied_bytes = 0;  // A GPU first copies this much, in a launch of its own.

  // These describe the arrays that indices address.
  Access access = Access::load;
  std::vector<Reuse> reuses;

  double multiply_adds = 0;  // A CPU's scalar operation counts as a whole vector of them.
  bool in_float = false;

  // These count only on a CPU.
  double loads_and_stores = 0;
  double serial_additions = 0;       // Each of these waits for the one before.
  double branch_mispredictions = 0;  // A loop is mispredicted if its length has changed.

  // These count only on a GPU.
  double l1_wavefronts = 0;    // Each bank of L1 delivers one word in a wavefront.
  double l1_lookups = 0;       // L1 looks up each line that a warp touches.
  double dependent_loads = 0;  // This many loads wait for memory one after another.
  double range_threads = 0;    // A range policy starts this many.
  bool stages = false;         // A team fills its scratch, and only then gathers from it.
  bool single_sectors = false;

  // Returns what DRAM delivers at a time. A GPU fetches two sectors, unless the kernel asks for
  // single ones.
  int fetch_bytes(const Rates& rates) const {
    return rates.granule() * (rates.is_gpu() && !single_sectors ? 2 : 1);
  }
};

// Holds the prediction for one pass.
struct Estimate {
  Work work;
  double seconds = 0;
  Counters counters;
  bool is_simulated = false;
  std::string bottleneck;
  std::map<std::string, double> traffic;  // Each level delivers and takes this many bytes.
  std::optional<double> joules;
};

// Each of these returns the demands of a family's planned point. There are several where bench
// would try several kernels. They throw Unavailable for what the model does not cover.
std::vector<Demand> gather_demands(Point point, const Setup& setup, const Rates& rates);
std::vector<Demand> scatter_demands(Point point, const Setup& setup, const Rates& rates);
std::vector<Demand> spmv_demands(Point point, const Setup& setup, const Rates& rates);
std::vector<Demand> stream_demands(Point point, const Setup& setup, const Rates& rates);

// Returns the estimate of the fastest demand, which a kernel that tries them all would choose.
Estimate fastest(const std::vector<Demand>& demands, const Rates& rates);

// Returns the lanes that a scalar operation occupies, which on a CPU are those of a whole vector.
inline double scalar_width(const Rates& rates, bool in_float) {
  return rates.is_gpu() ? 1 : rates.machine.vector_bytes / (in_float ? 4.0 : 8.0);
}

}  // namespace memstrata::model
