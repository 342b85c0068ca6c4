#pragma once

#include <algorithm>
#include <bit>

#include "allocator/workloads/blocks.hpp"
#include "core/family/self_timed.hpp"

// In AllocGraph, each vertex keeps its neighbours in a block whose size is a power of two. It moves
// to another block when a batch makes the list too long for this one, or short enough for half of
// it.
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
    for (std::int64_t n = first + (i & (lanes - 1)); n < vertex.next_degree; n += lanes) {
      vertex.next_list[n] = n < vertex.degree ? vertex.list[n] : graph.neighbour(v, n);
    }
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

// A pass builds the graph, grows it, shrinks it and frees it.
template <class TestedHeap>
class GraphWorkload final : public SelfTimed {
 public:
  explicit GraphWorkload(const AllocConfig& test)
      : seed_(test.seed),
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
    for (int batches = 0; batches < graph_batches; ++batches) change_to(batches);
    for (int batches = graph_batches; batches >= -1; --batches) change_to(batches);
    return totals_.heap_seconds + totals_.update_seconds - before;
  }

  void change_to(int batches) {
    const std::int64_t count = graph_.count;
    const int lanes = std::min(TestedHeap::lanes(), 8);
    const auto sum = [&](const auto& function) {
      return static_cast<double>(tested_.sum("AllocGraph::count", count, function));
    };
    totals_.needed += sum(PlanBatch{graph_, batches});
    totals_.heap_seconds += tested_.time("AllocGraph::malloc", count,
                                         TakeLists<Allocator>{tested_.allocator(), graph_});
    totals_.taken += sum(CountTaken{graph_});
    totals_.changes += sum(CountChanges{graph_});
    totals_.update_seconds += tested_.time("AllocGraph::update", count * lanes,
                                           UpdateLists{graph_, std::countr_zero<unsigned>(lanes)});
    totals_.heap_seconds +=
        tested_.time("AllocGraph::free", count, DropLists<Allocator>{tested_.allocator(), graph_});
    tested_.run("AllocGraph::end", count, EndBatch{graph_});
    damaged_ += tested_.sum("AllocGraph::verify", count * lanes, CheckGraph{graph_, lanes});
  }

  struct Totals {
    double needed = 0;
    double taken = 0;
    double changes = 0;
    double heap_seconds = 0;
    double update_seconds = 0;
  };

  std::uint64_t seed_;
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
