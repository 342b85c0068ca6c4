#include "kernels/common/indexed/axes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"

namespace memstrata::indexed {
namespace {

// Returns the point's preset at full size, with double scalars.
Shape preset_of(Point point) {
  point.set_default(axis::preset["cache_gather"]);
  return presets.at(point.choice(axis::preset)).shape;
}

// Returns `shape.N`, halved until the case fits the device.
std::int64_t fitting_entities(Shape shape, ArrayBytes bytes, const Device& device) {
  std::int64_t budget = default_budget(device);
  // A CPU is limited by time. A and B, a fifth of global_gather, must still exceed its caches.
  if (!device.is_gpu) budget = std::min(budget, std::max(gib, 32 * device.sizing_cache_bytes()));
  while (shape.N > 1 && bytes(shape) > budget) shape.N /= 2;
  return shape.N;
}

// Returns `shape.R`, lowered on a CPU so that an iteration takes about a second at most.
std::int64_t fitting_passes(const Shape& shape, const Device& device) {
  constexpr std::int64_t cpu_indices_per_iteration = 200'000'000;
  if (device.is_gpu) return shape.R;
  return std::clamp(cpu_indices_per_iteration / (shape.N * shape.K), std::int64_t{1}, shape.R);
}

}  // namespace

Shape resolve_window(Point& point, const Device& device, ArrayBytes bytes, bool chains) {
  using namespace axis;
  if (point.has(copies)) throw UsageError("copies repeats a matrix; give matrix= too");
  if (point.has(order) || point.has(coords)) {
    throw UsageError("order and coords renumber a matrix; give matrix= too");
  }
  if (point.has(unknowns) || point.has(numbering)) {
    throw UsageError("unknowns and numbering describe a matrix; give matrix= too");
  }
  Shape shape = preset_of(point);
  const bool global = shape.D == shape.N;
  const auto differs = [&point](const Axis& given, std::int64_t value) {
    return point.has(given) && point.number(given) != value;
  };
  if (differs(K, shape.K) || differs(D, shape.D) || differs(U, shape.U) || differs(F, shape.F))
    point.erase(preset);
  const auto fill = [&point](const Axis& open, std::int64_t value) {
    point.set_default({open, value});
    return point.number(open);
  };
  shape.S = point.number<int>(S);
  shape.K = fill(K, shape.K);
  shape.U = static_cast<int>(fill(U, chains ? shape.U : 1));
  shape.F = static_cast<int>(fill(F, chains ? shape.F : 1));
  shape.N =
      fill(N, std::max(fitting_entities(shape, bytes, device), point.has(D) ? point.number(D) : 1));
  shape.D = fill(D, global ? shape.N : std::min(shape.D, shape.N));
  shape.R = fill(R, fitting_passes(shape, device));
  if (shape.D > shape.N) {
    throw UsageError(fmt::format("D={} is wider than N={}; D takes 1 to N", shape.D, shape.N));
  }
  return shape;
}

std::vector<Value> axis::default_fields(const Point& point, const Setup& /*setup*/) {
  if (!point.has(components) || point.number(components) == 1) return {};
  return {std::string(fields["apart"].word), std::string(fields["interleaved"].word)};
}

Fields resolve_fields(Point& point) {
  const int components = point.has(axis::components) ? point.number<int>(axis::components) : 1;
  if (components == 1) point.erase(axis::fields);
  return {components, point.is(axis::fields["interleaved"])};
}

std::map<std::string_view, Freedom> free_axes_of(const Point& point, std::int64_t item_bytes,
                                                 const Device& device) {
  using namespace axis;
  std::map<std::string_view, Freedom> free_axes = {{R.name, Freedom::repeats}};
  if (point.has(matrix)) {
    free_axes[copies.name] = Freedom::streamed_amount;
    return free_axes;
  }
  if (point.number(D) == point.number(N)) {
    // The indices alone can exceed the caches while the items that they select still fit. The
    // preset global_gather has a window of at least three times the last-level cache.
    if (item_bytes * point.number(D) < 2 * device.last_cache_bytes()) return free_axes;
    free_axes[D.name] = Freedom::streamed_amount;
  }
  free_axes[N.name] = Freedom::streamed_amount;
  return free_axes;
}

}  // namespace memstrata::indexed
