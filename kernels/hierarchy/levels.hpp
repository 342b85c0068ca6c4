#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/family/family.hpp"

// The levels of the memory hierarchy, for the families that measure them one by one.
namespace memstrata::hierarchy {

// Working sets are multiples of this.
inline constexpr std::int64_t granule = 1024;

// The working sets that stay in a level.
struct Extent {
  std::int64_t least = granule;
  std::int64_t most = 0;
  std::int64_t usual = 0;
};

// Empty if the device has no such level. On a CPU, `threads` threads share the working set.
std::optional<Extent> extent_of(const std::string& level, const Device& device, int threads);

// Those that the device has, innermost first.
std::vector<std::string> levels_of(const Device& device);

// The innermost cache that could hold the working set, or dram.
std::string level_holding(std::int64_t size, const Device& device, int threads);

// The axis `level`, which sweeps all levels by default.
Axis level_axis();

// The axes `level` and `size`. Given a size alone, the level is `any`: wherever the data stays.
std::vector<Axis> level_and_size_axes(std::int64_t max_size,
                                      const std::vector<std::string>& more_levels = {});

// Fills in the level or the size, and rounds the size down to the granule.
void resolve_level_and_size(Point& point, const Device& device, int threads);

// Why the device has no such level, or the size would not stay in it.
Problem level_obstacle(const Point& point, const Device& device, int threads);

// For a case that stays in its level only if loads bypass the caches before it.
Problem needs_l1_bypass(const Device& device);

// Every level, and for the full suite a sweep of sizes too. Quick has three fixed sizes.
std::vector<Point> level_suite(Suite suite, const Device& device);

}  // namespace memstrata::hierarchy
