#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/family/family.hpp"

namespace memstrata::hierarchy {

// A curve maps sizes to the values that were measured with them.
using Curve = std::map<std::int64_t, double>;

struct Plateau {
  std::int64_t first_size = 0;
  std::int64_t last_size = 0;
  double value = 0;  // This is the median of the plateau.
};

struct StepRule {
  double spread = 1.15;    // A plateau's values differ by no more than this factor.
  double least_width = 2;  // Over a plateau, the size grows at least by this.
  double least_rise = 2;   // Plateaus whose values differ by less belong to one level.
  double onset = 0.25;     // A step begins where this share of its rise has happened.
};

std::vector<Plateau> find_plateaus(const Curve& curve, const StepRule& rule = {});

// A rise of latency from one plateau to the next.
struct Step {
  std::int64_t size = 0;       // This is the last size that was measured before the onset.
  std::int64_t next_size = 0;  // This is the next size that was measured.
  double low = 0;
  double high = 0;
  bool is_clear = false;  // The rise is steep enough for `size` to mean something.
  bool is_open = false;   // The curve ends before the next plateau, which may lie above `high`.
};

// Returns the steps of a curve of latencies. A latency never falls with the size, and noise only
// adds to it, so a value counts as no higher than those to its right.
std::vector<Step> find_steps(Curve latencies, const StepRule& rule);

// Writes a size that was measured, in binary units with three digits: "236 KiB", "24.5 MiB".
std::string format_binary(std::int64_t bytes);

// Sets `like_next_level` where a cache's metric is within 15% of the next level's, or worse, among
// the cases that agree in `other_axes`. Only their sizes say that they are different levels.
void flag_alike_levels(std::vector<Sample>& samples, const std::vector<Axis>& other_axes,
                       const Figure& figure);

// Lists the plateaus of each sweep of sizes at level=any, which `other_axes` tell apart, in
// `figure`, each named by the level that can hold it on the machine that `seen_by` gives for a
// point.
std::string describe_plateaus(const std::vector<Sample>& samples,
                              const std::vector<Axis>& other_axes, const Figure& figure,
                              const std::function<Machine(Point)>& seen_by);

}  // namespace memstrata::hierarchy
