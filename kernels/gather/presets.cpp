#include "kernels/gather/presets.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/base/sizes.hpp"
#include "core/family/footprint.hpp"

namespace memstrata::gather {
namespace {

struct Preset {
  const char* name;
  Shape shape;
};

// The examples of Kokkos' own gather benchmark.
constexpr std::array presets{
    Preset{"bandwidth_bound", {2, 10'000'000, 1, 1, 10, 1, 1}},
    Preset{"cache_bound", {2, 10'000'000, 64, 1, 10, 1, 1}},
    Preset{"cache_gather", {2, 10'000'000, 64, 256, 10, 1, 1}},
    Preset{"global_gather", {2, 100'000'000, 16, 100'000'000, 1, 1, 1}},
    Preset{"typical_md", {2, 100'000, 32, 512, 1000, 8, 2}},
};

}  // namespace

std::vector<std::string> preset_names() {
  std::vector<std::string> names(presets.size());
  std::transform(presets.begin(), presets.end(), names.begin(),
                 [](const Preset& row) { return row.name; });
  return names;
}

Shape preset(const std::string& name) {
  for (const Preset& row : presets) {
    if (row.name == name) return row.shape;
  }
  throw std::invalid_argument("no preset " + name);
}

std::int64_t fitting_entities(Shape shape, bool as_matrix, const Device& device) {
  std::int64_t budget = default_budget(device);
  // A CPU is limited by time. A and B, a fifth of global_gather, must still exceed its caches.
  if (!device.is_gpu) budget = std::min(budget, std::max(gib, 32 * device.last_cache_bytes()));
  while (shape.N > 1 && (as_matrix ? shape.matrix_bytes() : shape.array_bytes()) > budget) {
    shape.N /= 2;
  }
  return shape.N;
}

std::int64_t fitting_passes(const Shape& shape, const Device& device) {
  constexpr std::int64_t cpu_indices_per_iteration = 200'000'000;
  if (device.is_gpu) return shape.R;
  return std::clamp(cpu_indices_per_iteration / (shape.N * shape.K), std::int64_t{1}, shape.R);
}

}  // namespace memstrata::gather
