#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/common/plateaus.hpp"

// The sweeps of the family Translation, and the TLBs that they show.
namespace memstrata::hierarchy {

namespace axis {
inline constexpr Axis lines{.name = "lines",
                            .meaning = "the number of cache lines that the chase visits",
                            .min = 16,
                            .max = 1 << 20,
                            .default_rule = "16384 on a GPU; 256 and 8192 on a CPU"};
inline constexpr Axis pages{.name = "pages",
                            .meaning = "the page size on a CPU",
                            .words = {"small", "huge"},
                            .default_rule = "both on a CPU"};
}  // namespace axis

// Returns the numbers of lines with which the device's TLBs show, in ascending order.
std::vector<std::int64_t> usual_lines(const Device& device);

// Returns the sizes over which those lines are worth spreading, in ascending order. `pages` is
// empty on a GPU.
std::vector<std::int64_t> usual_spans(const Device& device, const std::string& pages,
                                      std::int64_t lines);

// The latencies of some cases by their size or stride.
struct LatencyCurve {
  Curve ns;
  std::optional<double> cycles_per_ns;
};

// A case that is there several times counts with its least latency, since noise only adds time.
// Where a GPU counts cycles they are used, which leaves out the launch and the host's noise.
LatencyCurve latency_curve(const std::vector<Sample>& samples, const Axis& by);

struct Tlb {
  std::int64_t lines = 0;  // The sweep with this many lines shows it.
  Step step;               // Its size is the reach, and its values are in ns.

  double miss_ns() const { return step.high - step.low; }
};

// The TLBs for one size of page, innermost first.
struct Tlbs {
  std::string pages;  // It is empty on a GPU.
  std::vector<Tlb> levels;
  std::int64_t largest_size = 0;  // Nothing is known beyond this size.
  std::optional<double> cycles_per_ns;
};

// Returns the TLBs that the cases of Translation show, for each size of page that they have.
std::vector<Tlbs> find_tlbs(const std::vector<Sample>& samples);

// Returns a table of them, with notes.
std::string describe_tlbs(const std::vector<Tlbs>& found);

}  // namespace memstrata::hierarchy
