#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/sizes.hpp"
#include "core/family/family.hpp"

// The levels of the memory hierarchy, for the families that measure them one by one.
namespace memstrata::hierarchy {

// Working sets are multiples of this.
inline constexpr std::int64_t granule = 1024;

namespace axis {
inline constexpr Axis level{
    .name = "level",
    .meaning = "the level that holds the data; shared is a GPU's shared memory; any takes a size",
    .words = {"shared", "l1", "l2", "l3", "dram", "any"},
    .defaults = "shared,l1,l2,l3,dram"};
inline constexpr Axis size{.name = "size",
                           .meaning = "the size of the working set, rounded down to whole KiB",
                           .kind = Axis::Kind::bytes,
                           .min = granule,
                           .default_rule = "one that stays in the level"};
inline constexpr Axis probe{.name = "probe",
                            .meaning =
                                "line loads one word in every stride; fetch loads pairs of "
                                "words a stride apart",
                            .words = {"line", "fetch"}};
inline constexpr Axis stride{.name = "stride",
                             .meaning = "the stride in bytes",
                             .only = {8, 16, 32, 64, 128, 256, 512},
                             .defaults = "16,32,64,128,256,512"};
}  // namespace axis

constexpr Axis size_up_to(std::int64_t most) {
  Axis size = axis::size;
  size.max = most;
  return size;
}

// Returns the default levels. A point that has only a size gets the level `any`, which means
// wherever the data stays.
template <const Axis& level>
std::vector<Value> levels_unless_sized(const Point& point, const Setup& /*setup*/) {
  if (point.has(axis::size)) return {};
  const std::vector<std::string> levels(level.words.begin(), level.words.end() - 1);
  return {levels.begin(), levels.end()};
}

std::string name_of(const Cache& cache);

// Returns the largest working set that the cache holds. Each team of a GPU reads the whole set,
// while a CPU's threads split it, so their caches add up.
std::int64_t capacity(const Cache& cache, const Device& device, int threads);

// Working sets from `least` to `most` bytes stay in a level.
struct Extent {
  std::int64_t least = granule;
  std::int64_t most = 0;
  std::int64_t usual = 0;
};

// Returns nothing if the device has no such level. On a CPU, `threads` threads share the working
// set.
std::optional<Extent> extent_of(const std::string& level, const Device& device, int threads);

// Returns the levels that the device has, innermost first.
std::vector<std::string> levels_of(const Device& device);

// Returns the innermost cache that holds the working set, or else "dram". Returns "any" if the
// caches are unknown.
std::string level_holding(std::int64_t size, const Device& device, int threads);

// Fills in the level or the size, and rounds the size down to the granule.
void resolve_level_and_size(Point& point, const Device& device, int threads);

// Returns why the device has no such level, or the size would not stay in it.
Problem level_obstacle(const Point& point, const Device& device, int threads);

// Returns a reason to skip a case whose loads must bypass nearer caches, if the backend cannot do
// that.
Problem needs_l1_bypass(const Device& device);

// Returns every level, and for the full suite a sweep of sizes too. The quick suite has three fixed
// sizes.
std::vector<Point> level_suite(Suite suite, const Device& device);

// Says in the plan which part the point's level exercises, and why its size may differ between
// machines. `in_dram` is that reason for level=dram.
void describe_level(Plan& plan, const Point& point, Freedom in_dram = Freedom::amount);

}  // namespace memstrata::hierarchy
