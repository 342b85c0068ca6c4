#include <algorithm>
#include <cmath>
#include <span>

#include "core/sparse/build_rows.hpp"
#include "core/sparse/reorder/reorder.hpp"

namespace memstrata::sparse {
namespace {

// The first sweep of a component starts at a vertex of least degree, and each later one at the far
// side of the one before. The narrowest counts.
constexpr int sweeps_per_component = 3;

struct BandOrder {
  IndexVector order;
  std::int64_t bandwidth = 0;
};

class CuthillMcKee {
 public:
  // The vertices `left_out` get no number, and join nothing.
  CuthillMcKee(const Sparsity& graph, const IndexVector& left_out)
      : graph_(graph), last_sweep_(graph.rows()), vertices_(graph.rows() - std::ssize(left_out)) {
    for (const std::uint32_t vertex : left_out) last_sweep_[vertex] = never_visit;
  }

  // Each component starts at the first of its vertices in `seeds`.
  BandOrder reverse_order(const IndexVector& seeds, int sweeps) {
    // A sweep writes one place beyond the vertices that it finds.
    BandOrder result{parallel::zeros<std::uint32_t>(vertices_ + 1)};
    auto trial = parallel::zeros<std::uint32_t>(vertices_ + 1);
    std::uint32_t* component = result.order.data();
    for (const std::uint32_t seed : seeds) {
      if (last_sweep_[seed] != 0) continue;
      Sweep best = sweep(seed, 1, component);
      Sweep latest = best;
      for (int number = 2; number <= sweeps && best.bandwidth > 1; ++number) {
        const std::uint32_t start = latest.start;
        latest = sweep(latest.far_vertex, static_cast<std::uint8_t>(number), trial.data());
        if (latest.bandwidth < best.bandwidth) {
          std::copy_n(trial.begin(), latest.size, component);
          best = latest;
        }
        if (latest.far_vertex == start) break;
      }
      std::reverse(component, component + best.size);
      component += best.size;
      result.bandwidth = std::max<std::int64_t>(result.bandwidth, best.bandwidth);
    }
    result.order.pop_back();
    return result;
  }

 private:
  static constexpr std::uint8_t never_visit = 255;

  struct Sweep {
    std::uint32_t start = 0;
    std::uint32_t size = 0;
    std::uint32_t bandwidth = 0;
    std::uint32_t far_vertex = 0;  // It has the least degree in the last level.
  };

  std::uint32_t degree(std::uint32_t vertex) const {
    return graph_.row_offsets[vertex + 1] - graph_.row_offsets[vertex];
  }

  void sort_by_degree(std::span<std::uint32_t> vertices) const {
    if (vertices.size() > 32) {
      std::ranges::stable_sort(vertices, {}, [this](std::uint32_t v) { return degree(v); });
      return;
    }
    for (std::size_t next = 1; next < vertices.size(); ++next) {
      const std::uint32_t vertex = vertices[next];
      std::size_t place = next;
      for (; place > 0 && degree(vertices[place - 1]) > degree(vertex); --place) {
        vertices[place] = vertices[place - 1];
      }
      vertices[place] = vertex;
    }
  }

  // Writes the component of `start` to `queue` breadth first, with each vertex's new neighbours in
  // ascending order of degree.
  Sweep sweep(std::uint32_t start, std::uint8_t number, std::uint32_t* queue) {
    constexpr std::uint32_t rows_ahead = 8;
    std::uint8_t* const last_sweep = last_sweep_.data();
    const std::uint32_t* const offsets = graph_.row_offsets.data();
    const std::uint32_t* const indices = graph_.column_indices.data();
    queue[0] = start;
    last_sweep[start] = number;
    Sweep result{start, 1};
    std::uint32_t level_begin = 0;
    for (std::uint32_t head = 0; head < result.size;) {
      level_begin = head;
      const std::uint32_t level_end = result.size;
      std::uint32_t tail = level_end;
      family_ends_.clear();
      for (; head < level_end; ++head) {
        if (head + rows_ahead < level_end) {
          const std::uint32_t later = queue[head + rows_ahead];
          __builtin_prefetch(indices + offsets[later]);
          __builtin_prefetch(indices + offsets[later + 1]);
        }
        const std::uint32_t first_child = tail;
        for (const std::uint32_t neighbour : graph_.row(queue[head])) {
          const std::uint8_t seen = last_sweep[neighbour];
          queue[tail] = neighbour;
          tail += seen < number ? 1 : 0;
          last_sweep[neighbour] = std::max(seen, number);
        }
        if (tail == first_child) continue;
        // No edge is longer than the one from a vertex to the neighbour that found it.
        result.bandwidth = std::max(result.bandwidth, tail - 1 - head);
        family_ends_.push_back(tail);
        for (std::uint32_t k = first_child; k < tail; ++k) __builtin_prefetch(offsets + queue[k]);
      }
      // By now the degrees have arrived in the cache.
      for (const std::uint32_t end : family_ends_) {
        sort_by_degree({queue + result.size, queue + end});
        result.size = end;
      }
    }
    result.far_vertex = std::ranges::min(std::span(queue + level_begin, queue + result.size), {},
                                         [this](std::uint32_t v) { return degree(v); });
    return result;
  }

  const Sparsity& graph_;
  std::vector<std::uint8_t> last_sweep_;  // This is 0 for a vertex that no sweep has reached.
  std::int64_t vertices_;
  IndexVector family_ends_;
};

}  // namespace

IndexVector rcm_order(const Sparsity& graph) {
  const std::int64_t vertices = graph.rows();
  // This is the bound above which approximate minimum degree (AMD) calls a row dense.
  const auto dense = static_cast<std::size_t>(10 * std::sqrt(static_cast<double>(vertices))) + 1;
  auto degrees = parallel::zeros<std::uint32_t>(vertices);
  parallel::for_each(vertices, [&](std::int64_t i) {
    degrees[i] = static_cast<std::uint32_t>(std::min(graph.row(i).size(), dense));
  });
  const IndexVector seeds = sorted_by(std::move(degrees), static_cast<std::int64_t>(dense) + 1);
  const auto is_sparse = [&](std::uint32_t vertex) { return graph.row(vertex).size() < dense; };
  const IndexVector hubs(std::ranges::partition_point(seeds, is_sparse), seeds.end());
  if (hubs.empty()) return CuthillMcKee(graph, {}).reverse_order(seeds, sweeps_per_component).order;

  // A dense row, such as a constraint on a whole mesh, puts all of its columns into one level, in
  // no useful order. In the middle of an order of the rest, it is within half the matrix of each.
  BandOrder with_hubs = CuthillMcKee(graph, {}).reverse_order(seeds, 1);
  if (2 * with_hubs.bandwidth <= vertices + std::ssize(hubs)) return std::move(with_hubs.order);
  BandOrder rest = CuthillMcKee(graph, hubs).reverse_order(seeds, sweeps_per_component);
  if (rest.bandwidth + std::ssize(hubs) > with_hubs.bandwidth) return std::move(with_hubs.order);
  rest.order.insert(rest.order.begin() + std::ssize(rest.order) / 2, hubs.begin(), hubs.end());
  return std::move(rest.order);
}

}  // namespace memstrata::sparse
