#pragma once

#include <algorithm>
#include <bit>

#include "allocator/workloads/blocks.hpp"
#include "core/family/self_timed.hpp"

// In AllocGraph, each vertex keeps its neighbours in a block whose size is a power of two. It moves
// to another block when the list gets too long for this one, or short enough for half of it.
namespace memstrata::alloc {

// This many batches add neighbours, and as many remove them again.
inline constexpr int graph_batches = 4;

// In each batch a quarter of the vertices gain neighbours: at most half of their first degree, plus
// one.
constexpr std::int64_t greatest_degree(std::int64_t first) {
  return first + graph_batches * (first / 2 + 1);
}

MEMSTRATA_PORTABLE std::int64_t list_bytes(std::int64_t degree) {
  std::int64_t bytes = degree > 0 ? 16 : 0;
  while (bytes < 4 * degree) bytes *= 2;
  return bytes;
}

struct Graph {
  struct Vertex {
    std::uint32_t* list;
    std::uint32_t* next_list;
    std::int64_t degree;
    std::int64_t next_degree;

    MEMSTRATA_PORTABLE bool moves() const { return list_bytes(degree) != list_bytes(next_degree); }
  };

  const std::uint32_t* offsets;
  const std::uint32_t* neighbours;
  Vertex* vertices;
  std::int64_t count;
  Random gains;
  Random additions;  // These are new in every pass.

  // Returns a vertex's degree after that many batches. `batches` is -1 before the graph is built.
  MEMSTRATA_PORTABLE std::int64_t degree(std::int64_t v, int batches) const {
    const std::int64_t first = offsets[v + 1] - offsets[v];
    std::int64_t sum = batches < 0 ? 0 : first;
    for (int batch = 0; batch < batches; ++batch) {
      const std::int64_t draw = 2 * (batch * count + v);
      if (gains.below(draw, 4) == 0) sum += 1 + gains.below(draw + 1, first / 2 + 1);
    }
    return sum;
  }

  MEMSTRATA_PORTABLE std::uint32_t neighbour(std::int64_t v, std::int64_t n) const {
    return offsets[v] + n < offsets[v + 1] ? neighbours[offsets[v] + n]
                                           : additions.below(n * count + v, count);
  }
};

struct ClearGraph {
  Graph graph;
  MEMSTRATA_PORTABLE void operator()(std::int64_t v) const { graph.vertices[v] = {}; }
};

// Counts the blocks that are needed.
struct PlanBatch {
  Graph graph;
  int batches;

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t v) const {
    Graph::Vertex& vertex = graph.vertices[v];
    vertex.next_degree = graph.degree(v, batches);
    vertex.next_list = vertex.moves() ? nullptr : vertex.list;
    return vertex.moves() && vertex.next_degree > 0 ? 1 : 0;
  }
};

// A vertex that gets no block stays as it is.
template <class Allocator>
struct TakeLists {
  Allocator allocator;
  Graph graph;

  MEMSTRATA_PORTABLE void operator()(std::int64_t v) const {
    Graph::Vertex& vertex = graph.vertices[v];
    if (vertex.next_list != nullptr || vertex.next_degree == 0) return;
    auto* const list =
        static_cast<std::uint32_t*>(allocator.malloc(list_bytes(vertex.next_degree)));
    vertex.next_list = list != nullptr ? list : vertex.list;
    if (list == nullptr) vertex.next_degree = vertex.degree;
  }
};

struct CountTaken {
  Graph graph;

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t v) const {
    const Graph::Vertex& vertex = graph.vertices[v];
    return vertex.next_list != vertex.list && vertex.next_list != nullptr ? 1 : 0;
  }
};

struct CountChanges {
  Graph graph;

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t v) const {
    const std::int64_t gain = graph.vertices[v].next_degree - graph.vertices[v].degree;
    return gain < 0 ? -gain : gain;
  }
};

struct UpdateLists {
  Graph graph;
  int lane_bits;

  MEMSTRATA_PORTABLE void operator()(std::int64_t i) const {
    const int lanes = 1 << lane_bits;
    const std::int64_t v = i >> lane_bits;
    const Graph::Vertex vertex = graph.vertices[v];
    const std::int64_t first = vertex.next_list == vertex.list ? vertex.degree : 0;
    const auto entry = [&](std::int64_t n) {
      return n < vertex.degree ? vertex.list[n] : graph.neighbour(v, n);
    };
    std::int64_t n = first + (i & (lanes - 1));
    // The longest list decides a GPU kernel's time, so its loads must not wait for each other.
    constexpr int at_once = 8;
    for (; lanes > 1 && n + (at_once - 1) * lanes < vertex.next_degree; n += at_once * lanes) {
      std::uint32_t entries[at_once];
      for (int k = 0; k < at_once; ++k) entries[k] = entry(n + k * lanes);
      for (int k = 0; k < at_once; ++k) vertex.next_list[n + k * lanes] = entries[k];
    }
    for (; n < vertex.next_degree; n += lanes) vertex.next_list[n] = entry(n);
  }
};

template <class Allocator>
struct DropLists {
  Allocator allocator;
  Graph graph;

  MEMSTRATA_PORTABLE void operator()(std::int64_t v) const {
    const Graph::Vertex vertex = graph.vertices[v];
    if (vertex.list == vertex.next_list || vertex.list == nullptr) return;
    allocator.free(vertex.list, list_bytes(vertex.degree));
  }
};

struct EndBatch {
  Graph graph;

  MEMSTRATA_PORTABLE void operator()(std::int64_t v) const {
    Graph::Vertex& vertex = graph.vertices[v];
    vertex.list = vertex.next_list;
    vertex.degree = vertex.next_degree;
  }
};

// Appends a vertex's neighbours one at a time, as to a std::vector. If a malloc fails, the list
// stays short.
template <class Allocator>
struct AppendNeighbours {
  Allocator allocator;
  Graph graph;

  MEMSTRATA_PORTABLE void operator()(std::int64_t v) const {
    const std::uint32_t* const row = graph.neighbours + graph.offsets[v];
    const std::int64_t wanted = graph.degree(v, 0);
    std::uint32_t* list = nullptr;
    std::int64_t degree = 0;
    for (std::int64_t capacity = 0; degree < wanted; ++degree) {
      if (degree == capacity) {
        capacity = capacity > 0 ? 2 * capacity : 4;
        auto* const longer = static_cast<std::uint32_t*>(allocator.malloc(4 * capacity));
        if (longer == nullptr) break;
        if (list != nullptr) {
          for (std::int64_t n = 0; n < degree; ++n) longer[n] = list[n];
          allocator.free(list, 4 * degree);
        }
        list = longer;
      }
      list[degree] = row[degree];
    }
    graph.vertices[v] = {list, list, degree, degree};
  }
};

// Counts the blocks that AppendNeighbours has taken, or else those that it needed.
struct CountDoublings {
  Graph graph;
  bool taken;

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t v) const {
    const std::int64_t degree = taken ? graph.vertices[v].degree : graph.degree(v, 0);
    std::int64_t blocks = 0;
    for (std::int64_t bytes = list_bytes(degree); bytes >= 16; bytes /= 2) ++blocks;
    return blocks;
  }
};

struct CheckGraph {
  Graph graph;
  int lanes;

  MEMSTRATA_PORTABLE std::int64_t operator()(std::int64_t i) const {
    const Graph::Vertex& vertex = graph.vertices[i / lanes];
    for (std::int64_t n = i % lanes; n < vertex.degree; n += lanes) {
      if (vertex.list[n] != graph.neighbour(i / lanes, n)) return 1;
    }
    return 0;
  }
};

// A pass builds the graph, grows it, shrinks it and frees it. With `by_edge`, it builds the graph
// one edge at a time, and frees it.
template <class TestedHeap>
class GraphWorkload final : public SelfTimed {
 public:
  explicit GraphWorkload(const AllocConfig& test)
      : seed_(test.seed),
        by_edge_(test.by_edge),
        tested_(test),
        offsets_(tested_.upload(test.offsets)),
        neighbours_(tested_.upload(test.neighbours)),
        vertices_(tested_.template array<Graph::Vertex>(test.threads)),
        graph_{offsets_.get(), neighbours_.get(), vertices_.get(),
               test.threads,   {seed_, 1},        {seed_, 2}} {
    tested_.run("AllocGraph::clear", graph_.count, ClearGraph{graph_});
  }

  void reset() override { totals_ = {}; }

  Work work() const override { return {}; }

  Problem verify() override {
    if (auto damage = describe_overlap(damaged_)) return damage;
    if (totals_.taken == 0) return "no malloc succeeded";
    return tested_.leak();
  }

  Counters counters(const Timing& /*timing*/) const override {
    const Totals& t = totals_;
    return {{"pairs_per_second", t.taken / t.heap_seconds},
            {"edges_per_second", t.changes / (t.heap_seconds + t.update_seconds)},
            {"null_fraction", 1 - t.taken / t.needed}};
  }

 private:
  using Allocator = typename TestedHeap::Allocator;

  double timed_pass() override {
    graph_.additions = {seed_, 2 + ++passes_};
    const double before = totals_.heap_seconds + totals_.update_seconds;
    if (by_edge_) {
      append_and_free();
    } else {
      for (int batches = 0; batches < graph_batches; ++batches) change_to(batches);
      for (int batches = graph_batches; batches >= -1; --batches) change_to(batches);
    }
    return totals_.heap_seconds + totals_.update_seconds - before;
  }

  void change_to(int batches) {
    const std::int64_t count = graph_.count;
    totals_.needed += sum(PlanBatch{graph_, batches});
    totals_.heap_seconds += tested_.time("AllocGraph::malloc", count,
                                         TakeLists<Allocator>{tested_.allocator(), graph_});
    totals_.taken += sum(CountTaken{graph_});
    totals_.changes += sum(CountChanges{graph_});
    totals_.update_seconds +=
        tested_.time("AllocGraph::update", count * lanes(),
                     UpdateLists{graph_, std::countr_zero<unsigned>(lanes())});
    drop_old_lists();
    check();
  }

  void append_and_free() {
    totals_.heap_seconds += tested_.time("AllocGraph::append", graph_.count,
                                         AppendNeighbours<Allocator>{tested_.allocator(), graph_});
    check();
    totals_.needed += sum(CountDoublings{graph_, false});
    totals_.taken += sum(CountDoublings{graph_, true});
    sum(PlanBatch{graph_, -1});
    // Each edge has been added, and will be removed.
    totals_.changes += 2 * sum(CountChanges{graph_});
    drop_old_lists();
  }

  void drop_old_lists() {
    totals_.heap_seconds += tested_.time("AllocGraph::free", graph_.count,
                                         DropLists<Allocator>{tested_.allocator(), graph_});
    tested_.run("AllocGraph::end", graph_.count, EndBatch{graph_});
  }

  void check() {
    damaged_ +=
        tested_.sum("AllocGraph::verify", graph_.count * lanes(), CheckGraph{graph_, lanes()});
  }

  template <class Function>
  double sum(const Function& function) {
    return static_cast<double>(tested_.sum("AllocGraph::count", graph_.count, function));
  }

  static int lanes() { return std::min(TestedHeap::lanes(), 8); }

  struct Totals {
    double needed = 0;
    double taken = 0;
    double changes = 0;
    double heap_seconds = 0;
    double update_seconds = 0;
  };

  std::uint64_t seed_;
  bool by_edge_;
  TestedHeap tested_;
  std::shared_ptr<std::uint32_t[]> offsets_;
  std::shared_ptr<std::uint32_t[]> neighbours_;
  std::shared_ptr<Graph::Vertex[]> vertices_;
  Graph graph_;
  std::uint64_t passes_ = 0;
  std::int64_t damaged_ = 0;
  Totals totals_;
};

}  // namespace memstrata::alloc
