#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "core/base/parallel.hpp"
#include "core/base/random.hpp"
#include "core/sparse/reorder/reorder.hpp"

// A Hilbert sort by recursive medians. A cell of points is halved along up to three axes, and its
// parts follow each other as a Gray code does. Only comparisons of coordinates matter, so neither a
// far point nor a graded mesh costs any resolution.
namespace memstrata::sparse {
namespace {

constexpr std::size_t most_median_samples = 4096;
// A smaller cell takes the costs of its cuts from its parent.
constexpr std::size_t least_measured_points = 1024;
constexpr std::size_t edges_per_sample = 6;
// An axis is halved unless that cuts this many times as many edges as the best axis does.
constexpr double most_cost_ratio = 1.9;
// An axis adds nothing if the others explain all but this share of the edges' variance along it.
constexpr double least_independence = 0.05;

using Vector3 = std::array<double, max_dimensions>;
// Coordinate a loses `[a][b]` times coordinate b, for each b below a in turn.
using Shear = std::array<Vector3, max_dimensions>;

struct Site {
  Vector3 position;
  std::uint32_t number;
};

struct Cell {
  std::span<Site> sites;
  unsigned entry = 0;  // Bit a is set if the curve enters at the upper end of axis a.
  int exit_axis = 0;   // The curve leaves at the other end of this axis.
  // These are proportional to the number of edges that halving each axis would cut.
  std::array<double, max_dimensions> cut_costs = {1, 1, 1};
};

// In a thin mesh that lies at a slant, all axes measure its length. Returns the shear that turns
// one of them to its thickness, by Gram-Schmidt on the edges. Other meshes get none.
Shear shear_of(std::vector<Vector3> edges) {
  const auto length = [](const Vector3& edge) {
    return std::abs(edge[0]) + std::abs(edge[1]) + std::abs(edge[2]);
  };
  // The longest edges may lead to outliers.
  std::erase_if(edges, [&](const Vector3& edge) { return !std::isfinite(length(edge)); });
  std::ranges::sort(edges, {}, length);
  edges.resize(edges.size() * 3 / 4);
  const auto dot = [&edges](int a, int b) {
    double sum = 0;
    for (const Vector3& edge : edges) sum += edge[a] * edge[b];
    return sum;
  };
  Shear shear{};
  bool is_slanted = false;
  for (int a = 1; a < max_dimensions; ++a) {
    const double before = dot(a, a);
    for (int b = 0; b < a; ++b) {
      shear[a][b] = dot(b, b) > 0 ? dot(a, b) / dot(b, b) : 0;
      for (Vector3& edge : edges) edge[a] -= shear[a][b] * edge[b];
    }
    is_slanted |= dot(a, a) < least_independence * before;
  }
  return is_slanted ? shear : Shear{};
}

// Returns the k-th of `count` sites that are spread over all of them.
const Site& sampled(std::span<const Site> sites, std::size_t k, std::size_t count) {
  if (count == sites.size()) return sites[k];
  return sites[Random(0, 0).below(static_cast<std::int64_t>(k), sites.size())];
}

// Moves the sites that satisfy `is_first` to the front, with no branch, and returns their number.
template <class Predicate>
std::size_t move_to_front(std::span<Site> sites, const Predicate& is_first) {
  std::size_t count = 0;
  for (Site& site : sites) {
    const bool first = is_first(site);
    std::swap(site, sites[count]);
    count += first ? 1 : 0;
  }
  return count;
}

// Splits the sites at their median along an axis, and returns the size of the first part. Sites of
// equal coordinate stay together, so that a plane of a grid is not torn.
std::size_t halve(std::span<Site> sites, int axis, bool descending) {
  if (sites.size() < 2) return sites.size();
  const auto key = [axis, sign = descending ? -1.0 : 1.0](const Site& site) {
    return sign * site.position[axis];
  };
  std::array<double, most_median_samples> storage;  // NOLINT(*-member-init)
  const std::span keys(storage.data(), std::min(sites.size(), storage.size()));
  for (std::size_t k = 0; k < keys.size(); ++k) keys[k] = key(sampled(sites, k, keys.size()));
  std::nth_element(keys.begin(), keys.begin() + std::ssize(keys) / 2, keys.end());
  const double median = keys[keys.size() / 2];
  const auto below = std::ranges::count_if(keys, [median](double k) { return k < median; });
  const auto above = std::ranges::count_if(keys, [median](double k) { return k > median; });
  const auto split = [&](bool ties_first) {
    return ties_first ? move_to_front(sites, [&](const Site& site) { return key(site) <= median; })
                      : move_to_front(sites, [&](const Site& site) { return key(site) < median; });
  };
  const std::size_t first = split(below < above);
  return first > 0 && first < sites.size() ? first : split(below >= above);
}

class HilbertSort {
 public:
  HilbertSort(const Coordinates& coordinates, const NeighboursOf& neighbours)
      : coordinates_(coordinates), neighbours_(neighbours) {
    constexpr int samples = 256;
    if (!neighbours || coordinates.points == 0) return;
    std::vector<Vector3> edges;
    for (int k = 0; k < samples; ++k) {
      const Site from = site(Random(0, 0).below(k, coordinates.points));
      for_some_neighbours(from, k, [&](Site to) {
        for (int axis = 0; axis < max_dimensions; ++axis) to.position[axis] -= from.position[axis];
        edges.push_back(to.position);
      });
    }
    shear_ = shear_of(std::move(edges));
  }

  // A coordinate that is no number sorts as a far one does.
  Site site(std::uint32_t point) const {
    Site result{{}, point};
    for (int axis = 0; axis < coordinates_.dimensions; ++axis) {
      double value = coordinates_.along(axis)[point];
      for (int other = 0; other < axis; ++other) {
        if (shear_[axis][other] != 0) value -= shear_[axis][other] * result.position[other];
      }
      result.position[axis] = std::isnan(value) ? std::numeric_limits<double>::infinity() : value;
    }
    return result;
  }

  // Sorts the cell, but for the parts of more than `largest_task` sites, which it adds to `later`.
  void sort(Cell cell, std::vector<Cell>& later) const {
    constexpr std::size_t largest_task = 4096;
    if (neighbours_ && cell.sites.size() >= least_measured_points) measure_cuts(cell);
    std::array<int, max_dimensions> axes{};
    const int count = choose_axes(cell, axes);
    if (count == 0) {
      std::ranges::sort(cell.sites, {}, &Site::number);
      return;
    }
    std::array<std::span<Site>, 1 << max_dimensions> parts = {cell.sites};
    for (int bit = count - 1; bit >= 0; --bit) {
      for (int part = 0; part < 1 << count; part += 2 << bit) {
        const bool descending = (((cell.entry >> axes[bit]) ^ (part >> (bit + 1))) & 1U) != 0;
        const std::size_t first = halve(parts[part], axes[bit], descending);
        parts[part + (1 << bit)] = parts[part].subspan(first);
        parts[part] = parts[part].first(first);
      }
      cell.cut_costs[axes[bit]] *= 2;
    }
    for (unsigned part = 0; part < 1U << count; ++part) {
      if (parts[part].size() < 2) continue;
      // Each part is entered next to where the one before it is left.
      const unsigned even = part == 0 ? 0 : (part - 1) & ~1U;
      const unsigned corner = even ^ (even >> 1);
      const int exit_bit = part == 0 ? 0 : std::countr_one((part - 1) | 1U) % count;
      Cell child{parts[part], cell.entry, axes[exit_bit], cell.cut_costs};
      for (int bit = 0; bit < count; ++bit) child.entry ^= ((corner >> bit) & 1U) << axes[bit];
      child.sites.size() > largest_task ? later.push_back(child) : sort(child, later);
    }
  }

 private:
  template <class Visit>
  void for_some_neighbours(const Site& from, std::size_t turn, const Visit& visit) const {
    const auto edges = neighbours_(from.number);
    const std::size_t step = edges.size() / edges_per_sample + 1;
    for (std::size_t edge = turn % step; edge < edges.size(); edge += step)
      visit(site(edges[edge]));
  }

  // Counts how many sampled sites lie between the ends of sampled edges. A count is proportional
  // to the edges that a plane across that axis cuts, however the mesh is stretched or graded.
  void measure_cuts(Cell& cell) const {
    const auto samples = static_cast<std::size_t>(std::sqrt(cell.sites.size()));
    std::array<std::vector<double>, max_dimensions> sorted;
    for (int axis = 0; axis < coordinates_.dimensions; ++axis) {
      for (std::size_t k = 0; k < samples; ++k) {
        sorted[axis].push_back(sampled(cell.sites, k, samples).position[axis]);
      }
      std::ranges::sort(sorted[axis]);
    }
    // Ties count half, and the result is doubled.
    const auto rank = [&](const Site& of, int axis) {
      const auto ties = std::ranges::equal_range(sorted[axis], of.position[axis]);
      return 2 * (ties.begin() - sorted[axis].begin()) + std::ssize(ties);
    };
    cell.cut_costs.fill(1);
    for (std::size_t k = samples; k < 2 * samples; ++k) {
      const Site& from = sampled(cell.sites, k, samples);
      for_some_neighbours(from, k, [&](const Site& to) {
        for (int axis = 0; axis < coordinates_.dimensions; ++axis) {
          cell.cut_costs[axis] += static_cast<double>(std::abs(rank(to, axis) - rank(from, axis)));
        }
      });
    }
  }

  // Lists the axes to halve, ending with the one along which the curve crosses the cell, and
  // returns their number. A long cell is halved only across its length, and a flat one in its
  // plane.
  int choose_axes(const Cell& cell, std::array<int, max_dimensions>& axes) const {
    int count = 0;
    double least_cost = std::numeric_limits<double>::infinity();
    for (int turn = 1; turn <= max_dimensions; ++turn) {
      const int axis = (cell.exit_axis + turn) % max_dimensions;
      const auto differs = [&](const Site& other) {
        return other.position[axis] != cell.sites[0].position[axis];
      };
      if (axis >= coordinates_.dimensions || std::ranges::none_of(cell.sites, differs)) continue;
      axes[count++] = axis;
      least_cost = std::min(least_cost, cell.cut_costs[axis]);
    }
    const auto is_costly = [&](int axis) {
      return cell.cut_costs[axis] > most_cost_ratio * least_cost;
    };
    return static_cast<int>(std::remove_if(axes.begin(), axes.begin() + count, is_costly) -
                            axes.begin());
  }

  const Coordinates& coordinates_;
  const NeighboursOf& neighbours_;
  Shear shear_{};
};

}  // namespace

IndexVector hilbert_order(const Coordinates& coordinates, const NeighboursOf& neighbours) {
  const HilbertSort sorter(coordinates, neighbours);
  auto sites = parallel::zeros<Site>(coordinates.points);
  parallel::for_each(coordinates.points, [&](std::int64_t point) {
    sites[point] = sorter.site(static_cast<std::uint32_t>(point));
  });
  for (std::vector<Cell> cells = {{sites}}; !cells.empty();) {
    std::vector<std::vector<Cell>> later(cells.size());
    parallel::for_tasks(std::ssize(cells),
                        [&](std::int64_t c) { sorter.sort(cells[c], later[c]); });
    cells.clear();
    for (const auto& parts : later) cells.insert(cells.end(), parts.begin(), parts.end());
  }
  auto order = parallel::zeros<std::uint32_t>(coordinates.points);
  parallel::for_each(coordinates.points, [&](std::int64_t i) { order[i] = sites[i].number; });
  return order;
}

}  // namespace memstrata::sparse
