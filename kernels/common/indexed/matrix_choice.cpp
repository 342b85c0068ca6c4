#include "kernels/common/indexed/matrix_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/errors.hpp"
#include "core/family/files.hpp"
#include "core/sparse/io/mesh_file.hpp"
#include "core/sparse/reorder/order_file.hpp"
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
  const auto shortage = [&](const sparse::DeclaredSize& header) {
    return memory_shortage({.device = device_bytes({header.rows, header.columns, header.stored}, 1),
                            .pageable = header.reading_bytes()},
                           setup.machine);
  };
  const std::string path = point.word(axis::matrix);
  const auto& [contents, name] = files_->load<sparse::Mesh>(
      path, ".mtx", [&](input::File& file) { return sparse::read_mesh(file, shortage); });
  mesh_ = &contents;
  const sparse::Matrix& matrix = contents.matrix;
  point.show_as(axis::matrix, name);
  choose_unknowns(point);
  choose_order(point);
  name_unknowns(point);

  point.set_default(
      {axis::copies, default_copies(matrix.totals, shape, fields.components, device)});
  copies = point.number(axis::copies);
  if (const std::int64_t most = most_copies(matrix.totals, fields.components); copies > most) {
    throw UsageError(fmt::format(
        "copies={} makes more than {} rows, columns or entries{}; with {}, copies takes 1 to {}",
        copies, max_matrix_size, fields.components > 1 ? ", components included" : "", path, most));
  }
}

void MatrixChoice::choose_unknowns(const Point& point) {
  const sparse::Matrix& matrix = original();
  std::optional<int> given;
  if (point.has(axis::unknowns)) given = point.number<int>(axis::unknowns);
  if (given > 1 && (mesh_->elements || matrix.rows() != matrix.columns)) {
    throw UsageError(fmt::format("unknowns={} groups the rows of a square matrix, but {} holds {}",
                                 *given, point.word(axis::matrix),
                                 mesh_->elements ? "nodes and elements; give the assembled matrix, "
                                                   "and the mesh as coords="
                                                 : "a rectangular one"));
  }
  if (given && matrix.rows() % *given != 0) {
    throw UsageError(fmt::format("unknowns={} does not divide the {} rows of {}", *given,
                                 matrix.rows(), point.word(axis::matrix)));
  }
  if (mesh_->elements) return;
  ordering_.unknowns =
      files_->once<sparse::Unknowns>(fmt::format("{} {}", fmt::ptr(mesh_), given.value_or(0)),
                                     [&] { return detect_unknowns(matrix, given); });
  if (point.has(axis::numbering) && unknowns().per_node > 1) {
    ordering_.unknowns.numbering = point.choice<sparse::Numbering>(axis::numbering);
  }
}

void MatrixChoice::choose_order(Point& point) {
  if (point.has(axis::coords)) point.set_default(axis::order["hilbert"]);
  if (point.has(axis::order)) ordering_.order = point.choice<Order>(axis::order);
  const bool stays_apart =
      order() == Order::file && unknowns().numbering == sparse::Numbering::fields;
  block_size_ = stays_apart ? 1 : unknowns().per_node;
  if (order() == Order::given) load_order(point);
  if (point.has(axis::coords)) {
    load_points(point);
  } else if (mesh_->coordinates) {
    ordering_.coordinates = &*mesh_->coordinates;
  }
  has_points_ = ordering_.coordinates != nullptr;
  if (order() != Order::hilbert) {
    ordering_.coordinates = nullptr;
    point.erase(axis::coords);
  } else if (!has_points_) {
    throw UsageError("order=hilbert needs the points of the rows; give coords=FILE");
  }
}

void MatrixChoice::load_points(Point& point) {
  const std::string path = point.word(axis::coords);
  const auto& [coordinates, name] =
      files_->load<sparse::Coordinates>(path, "_coord.mtx", sparse::read_coordinates);
  const sparse::Matrix& matrix = original();
  if (!fits_matrix(coordinates.points, matrix, unknowns())) {
    const std::int64_t ratio = matrix.rows() / coordinates.points;
    std::string more;
    if (matrix.rows() != matrix.columns) {
      more = fmt::format(" and {} columns", matrix.columns);
    } else if (!mesh_->elements && ratio * coordinates.points == matrix.rows() &&
               ratio <= sparse::max_unknowns) {
      more = fmt::format("; if each point has {0} of them, give unknowns={0}", ratio);
    } else if (unknowns().per_node > 1) {
      more = fmt::format(" for {} nodes", matrix.rows() / unknowns().per_node);
    }
    throw UsageError(fmt::format("{} has {} points, but {} has {} rows{}", path, coordinates.points,
                                 point.word(axis::matrix), matrix.rows(), more));
  }
  point.show_as(axis::coords, name);
  ordering_.coordinates = &coordinates;
}

void MatrixChoice::load_order(Point& point) {
  const sparse::Matrix& matrix = original();
  const std::string path = point.word(axis::order);
  const auto& [given, name] =
      files_->load<sparse::GivenOrder>(path, ".mtx", [&](input::File& file) {
        return sparse::read_order(file, {matrix.rows(), matrix.columns / unknowns().per_node});
      });
  // The file may have been read for another matrix of the command.
  const std::int64_t count = std::ssize(given.old_numbers);
  if (!fits_matrix(count, matrix, unknowns())) {
    throw UsageError(fmt::format("{} has {} numbers, but {} has {} rows", path, count,
                                 point.word(axis::matrix), matrix.rows()));
  }
  point.show_as(axis::order, name);
  ordering_.given = &given.old_numbers;
  if (count == matrix.rows() && !keeps_nodes(given.old_numbers, unknowns())) block_size_ = 1;
}

// Ordering by node gives a different permutation than ordering by row, so the case's name must say
// which was done.
void MatrixChoice::name_unknowns(Point& point) const {
  const bool orders_rows =
      order() == Order::file ||
      (order() == Order::given && std::ssize(*ordering_.given) == original().rows());
  if (unknowns().per_node == 1) {
    point.erase(axis::numbering);
  } else if (!orders_rows) {
    point.set_default({axis::unknowns, unknowns().per_node});
    if (unknowns().numbering == sparse::Numbering::fields) point.set(axis::numbering["fields"]);
  }
}

const Reordered& MatrixChoice::reordered() const {
  const std::string key =
      fmt::format("{} {} {} {} {} {}", fmt::ptr(mesh_), static_cast<int>(order()),
                  fmt::ptr(ordering_.coordinates), fmt::ptr(ordering_.given), unknowns().per_node,
                  static_cast<int>(unknowns().numbering));
  // A failed reordering is cached too, since it can take as long as one that succeeds.
  using Attempt = std::variant<Reordered, Unavailable>;
  const auto& attempt = files_->once<Attempt>(key, [this]() -> Attempt {
    try {
      return reorder(original(), ordering_);
    } catch (const Unavailable& error) {
      return error;
    }
  });
  if (const auto* error = std::get_if<Unavailable>(&attempt)) throw Unavailable(*error);
  return std::get<Reordered>(attempt);
}

void MatrixChoice::reorder_within(double seconds) const {
  MatrixChoice limited = *this;
  limited.ordering_.most_seconds = seconds;
  limited.ordered();
}

RepeatedMatrix MatrixChoice::ordered() const {
  if (order() == Order::file) return {&original(), copies, shape};
  return {&reordered().matrix, copies, shape, reordered().seconds};
}

bool MatrixChoice::changes_pattern() const {
  return order() != Order::file && reordered().matrix != original();
}

}  // namespace memstrata::indexed
