#include "kernels/common/levels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/units.hpp"

namespace memstrata::hierarchy {
namespace {

std::optional<Extent> gpu_extent(const Cache& cache, const Device& device) {
  // Kokkos' own scratch takes a part of L1.
  if (cache.level == 1)
    return Extent{granule, cache.bytes * 3 / 4, power_of_two_within(cache.bytes / 4)};
  if (cache.level == 2)
    return Extent{granule, capacity(cache, device, 1), power_of_two_within(cache.bytes / 3)};
  // No load goes past L2, so the set must overflow the L2 of every die together.
  const Cache& l2 = device.caches[device.caches.size() - 2];
  const std::int64_t least = 2 * l2.bytes * l2.instances;
  if (least > cache.bytes / 2) return {};
  return Extent{least, cache.bytes / 2, std::max(least, power_of_two_within(cache.bytes / 2))};
}

// A CPU cannot bypass a cache, so the working set must overflow the next inner one. L3 holds what
// L2 evicts.
Extent cpu_extent(const Cache& cache, std::int64_t own, std::int64_t inner) {
  if (inner == 0) return {granule, own, own / 2};
  const std::int64_t most = own + (cache.level > 2 ? inner : 0);
  const std::int64_t least = std::min(2 * inner, inner + own / 2);
  return {least / granule * granule, most, std::max(least, std::min(8 * inner, most / 2))};
}

}  // namespace

std::string name_of(const Cache& cache) { return fmt::format("l{}", cache.level); }

std::int64_t capacity(const Cache& cache, const Device& device, int threads) {
  if (!device.is_gpu) return cache.bytes * std::min(cache.instances, threads);
  // A large L2 has two halves, and each keeps its own copy of what its multiprocessors read.
  return cache.level == 2 ? cache.bytes / 2 : cache.bytes;
}

std::optional<Extent> extent_of(const std::string& level, const Device& device, int threads) {
  if (level == axis::level["any"].word || level == axis::level["dram"].word) {
    return Extent{
        level == axis::level["any"].word ? granule : beyond_cache * device.last_cache_bytes(),
        overflowed, 2 * streaming_array_bytes(device, 2)};
  }
  if (level == axis::level["shared"].word && device.is_gpu)
    return Extent{granule, 32 * kib, 32 * kib};
  std::int64_t inner = 0;
  for (const Cache& cache : device.caches) {
    if (cache.bytes == 0) continue;
    const std::int64_t own = capacity(cache, device, threads);
    if (name_of(cache) == level) {
      return device.is_gpu ? gpu_extent(cache, device) : cpu_extent(cache, own, inner);
    }
    inner = own / cache.bytes * cache.largest_bytes();
  }
  return {};
}

std::vector<std::string> levels_of(const Device& device) {
  std::vector<std::string> levels(axis::level.words.begin(), axis::level.words.end() - 1);
  std::erase_if(levels, [&device](const auto& level) { return !extent_of(level, device, 1); });
  return levels;
}

std::string level_holding(std::int64_t size, const Device& device, int threads) {
  for (const Cache& cache : device.caches) {
    if (size <= capacity(cache, device, threads)) return name_of(cache);
  }
  return device.knows_caches() ? "dram" : "any";
}

void resolve_level_and_size(Point& point, const Device& device, int threads) {
  point.set_default(axis::level["any"]);
  if (const auto extent = extent_of(point.word(axis::level), device, threads)) {
    point.set_default({axis::size, extent->usual});
  }
  point.set_default({axis::size, granule});
  point.set({axis::size, point.number(axis::size) / granule * granule});
}

Problem level_obstacle(const Point& point, const Device& device, int threads) {
  const std::string& level = point.word(axis::level);
  const auto extent = extent_of(level, device, threads);
  if (!extent && !device.knows_caches() && level != axis::level["shared"].word) {
    return "the sizes of this device's caches are unknown; level=any takes every size";
  }
  if (!extent) {
    return fmt::format("this device has no {}; its levels are {}", level,
                       fmt::join(levels_of(device), ", "));
  }
  const std::int64_t size = point.number(axis::size);
  if (size >= extent->least && size <= extent->most) return {};
  return fmt::format("{} would not stay in {}, which here takes {} {}; level=any takes every size",
                     format_bytes(size), level, format_bytes(extent->least),
                     extent->most == overflowed ? "or more" : "to " + format_bytes(extent->most));
}

Problem needs_l1_bypass(const Device& device) {
  if (!device.is_gpu || device.bypasses_l1) return {};
  return "this backend has no load that bypasses the GPU's caches, so a nearer level would answer";
}

std::vector<Point> level_suite(Suite suite, const Device& device) {
  if (suite == Suite::quick)
    return {{{axis::size, 16 * kib}}, {{axis::size, 4 * mib}}, {{axis::size, 256 * mib}}};
  if (suite == Suite::health) return {{axis::level["l2"]}, {axis::level["dram"]}};
  std::vector<Point> points;
  for (const std::string& level : levels_of(device)) points.push_back({{axis::level, level}});
  if (suite == Suite::full) {
    const std::int64_t last = std::min(
        4 * beyond_cache * std::max(device.sizing_cache_bytes(), device.last_cache_bytes()),
        default_budget(device));
    for (std::int64_t size = 4 * kib; size <= last; size *= 2)
      points.push_back({{axis::size, size}});
  }
  return points;
}

void describe_level(Plan& plan, const Point& point, Freedom in_dram) {
  if (point.is(axis::level["dram"])) {
    plan.part = Part::memory;
    plan.free_axes[axis::size.name] = in_dram;
  } else if (point.is(axis::level["l1"]) || point.is(axis::level["l2"]) ||
             point.is(axis::level["l3"])) {
    plan.free_axes[axis::size.name] = Freedom::cache;
  }
}

}  // namespace memstrata::hierarchy
