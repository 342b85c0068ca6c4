#include "kernels/common/indexed/matrix_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/errors.hpp"
#include "core/family/files.hpp"
#include "core/sparse/io/matrix_market.hpp"
#include "kernels/common/indexed/axes.hpp"

namespace memstrata::indexed {
namespace {

using sparse::max_matrix_size;
using sparse::Order;
using sparse::Reordered;
using sparse::Totals;

std::int64_t most_copies(const Totals& totals, int components) {
  return max_matrix_size /
         std::max(components * std::max(totals.rows, totals.columns), totals.entries);
}

// The default is the same for every variant, order and layout, and for Gather and Scatter. It has
// twice the usual margin over the caches, since some of them touch half as much.
std::int64_t default_copies(const Totals& totals, const Shape& shape, int components,
                            const Device& device) {
  const std::int64_t cache = device.knows_caches() ? device.sizing_cache_bytes() : 32 * mib;
  const double wanted = std::ceil(static_cast<double>(2 * beyond_cache * cache) /
                                  gather_work(totals, shape, 4).dram_bytes);
  const std::int64_t s = shape.scalar_bytes();
  const std::int64_t each = std::max(matrix_device_bytes(totals, 1, s, true),
                                     matrix_device_bytes(totals, 1, components * s, false));
  return std::clamp<std::int64_t>(
      std::min<std::int64_t>(std::llround(wanted), default_budget(device) / each), 1,
      std::max<std::int64_t>(most_copies(totals, components), 1));
}

}  // namespace

MatrixChoice::MatrixChoice(Point& point, const Setup& setup, const DeviceBytes& device_bytes)
    : fields(resolve_fields(point)),
      files_(&setup.files),
      ordering_{.seed = setup.seed, .part_rows = sparse::tile_rows} {
  for (const Axis& other : {axis::N, axis::K, axis::D, axis::preset}) {
    if (!point.has(other)) continue;
    throw UsageError(
        fmt::format("a matrix gives the entities and their indices; leave out {}", other.name));
  }
  const Device& device = setup.machine.device;
  point.set_default({axis::R, device.is_gpu ? 10 : 1});
  shape = {.S = point.number<int>(axis::S), .R = point.number(axis::R)};
  const auto shortage = [&](const sparse::MarketHeader& header) {
    return memory_shortage({.device = device_bytes({header.rows, header.columns, header.stored}, 1),
                            .pageable = header.reading_bytes()},
                           setup.machine);
  };
  const std::string path = point.word(axis::matrix);
  const auto& [matrix, name] = files_->load<sparse::Matrix>(
      path, ".mtx", [&](input::File& file) { return sparse::read_matrix_market(file, shortage); });
  original_ = &matrix;
  point.show_as(axis::matrix, name);
  choose_order(point);

  point.set_default(
      {axis::copies, default_copies(matrix.totals, shape, fields.components, device)});
  copies = point.number(axis::copies);
  if (const std::int64_t most = most_copies(matrix.totals, fields.components); copies > most) {
    throw UsageError(fmt::format(
        "copies={} makes more than {} rows, columns or entries{}; with {}, copies takes 1 to {}",
        copies, max_matrix_size, fields.components > 1 ? ", components included" : "", path, most));
  }
}

void MatrixChoice::choose_order(Point& point) {
  if (point.has(axis::coords)) point.set_default(axis::order["hilbert"]);
  if (point.has(axis::order)) ordering_.order = point.choice<Order>(axis::order);
  if (!point.has(axis::coords)) {
    if (ordering_.order != Order::hilbert) return;
    throw UsageError("order=hilbert needs the points of the rows; give coords=FILE");
  }
  const std::string path = point.word(axis::coords);
  const auto& [coordinates, name] =
      files_->load<sparse::Coordinates>(path, "_coord.mtx", sparse::read_coordinates);
  if (original_->rows() == original_->columns && coordinates.points != original_->rows()) {
    throw UsageError(fmt::format("{} has {} points, but {} has {} rows", path, coordinates.points,
                                 point.word(axis::matrix), original_->rows()));
  }
  point.show_as(axis::coords, name);
  if (ordering_.order == Order::hilbert) {
    ordering_.coordinates = &coordinates;
  } else {
    point.erase(axis::coords);
  }
}

const Reordered& MatrixChoice::reordered() const {
  const std::string key =
      fmt::format("{} {} {}", fmt::ptr(original_), static_cast<int>(ordering_.order),
                  fmt::ptr(ordering_.coordinates));
  // A failed reordering is cached too, since it can take as long as one that succeeds.
  using Attempt = std::variant<Reordered, Unavailable>;
  const auto& attempt = files_->once<Attempt>(key, [this]() -> Attempt {
    try {
      return reorder(*original_, ordering_);
    } catch (const Unavailable& error) {
      return error;
    }
  });
  if (const auto* error = std::get_if<Unavailable>(&attempt)) throw Unavailable(*error);
  return std::get<Reordered>(attempt);
}

RepeatedMatrix MatrixChoice::ordered() const {
  if (ordering_.order == Order::file) return {original_, copies, shape};
  return {&reordered().matrix, copies, shape, reordered().seconds};
}

}  // namespace memstrata::indexed
