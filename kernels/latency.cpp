#include <utility>

#include "core/base/permutation.hpp"
#include "core/kokkos/gpu_instructions.hpp"
#include "core/kokkos/kokkos.hpp"
#include "kernels/hierarchy/levels.hpp"
#include "kernels/hierarchy/plateaus.hpp"

namespace memstrata::latency {
namespace {

constexpr Axis level{.name = "level",
                     .meaning =
                         "where the data stays; shared is a GPU's team scratch; with a size alone "
                         "it is any; host is pinned memory, from a GPU",
                     .words = {"shared", "l1", "l2", "l3", "dram", "host", "any"},
                     .defaults = "shared,l1,l2,l3,dram,host"};
constexpr Axis working_set = hierarchy::size_up_to(tib);

enum class Access { scratch, cached, past_l1, host };

struct Case {
  std::int64_t size = 0;
  Access access = Access::cached;
  bool fits_cache = false;  // so a lap warms it, and is quick
  std::uint64_t seed = 0;
  int line_bytes = 64;
};

// Each starts a cache line of its own. All nodes form a single ring in random order.
struct Node {
  const Node* next;
};

struct Outcome {
  const Node* end;
  Index cycles;
};

struct Chase {
  const Node* nodes;
  Index count;
  Index spacing;  // the n-th is nodes[n * spacing]
  const Node* start;
  Index hops;
  Outcome* outcome;
};

using Kernel = std::function<void(const Chase&)>;

template <Access access>
struct Follow {
  Chase chase;

  // Nothing lies between two loads: each one's value is the next one's address.
  template <class Link, class Hop>
  KOKKOS_FORCEINLINE_FUNCTION Link follow(Link link, const Hop& hop) const {
    constexpr int unrolled = 32;
    const Index before = cycle_count();
    MEMSTRATA_NO_UNROLL
    for (auto left = static_cast<int>(chase.hops / unrolled); left > 0; --left) {
      MEMSTRATA_UNROLL
      for (int h = 0; h < unrolled; ++h) link = hop(link);
    }
    for (auto left = static_cast<int>(chase.hops % unrolled); left > 0; --left) link = hop(link);
    chase.outcome->cycles = cycle_count() - before;
    return link;
  }

  KOKKOS_INLINE_FUNCTION void operator()([[maybe_unused]] const Team& team) const {
    if constexpr (access == Access::scratch) {
      // The same ring, as offsets in bytes.
      constexpr std::uint32_t words = sizeof(Node) / sizeof(std::uint32_t);
      auto* ring = team_scratch<std::uint32_t>(team, chase.count * chase.spacing * words);
      const auto offset = [this](const Node* node) {
        return static_cast<std::uint32_t>((node - chase.nodes) * sizeof(Node));
      };
      for (Index n = 0; n < chase.count * chase.spacing; n += chase.spacing)
        ring[n * words] = offset(chase.nodes[n].next);
      const std::uint32_t end = follow(offset(chase.start), [ring](std::uint32_t bytes) {
        return *reinterpret_cast<const std::uint32_t*>(reinterpret_cast<const char*>(ring) + bytes);
      });
      const Index place = end / sizeof(Node);
      chase.outcome->end = chase.nodes + place;
    } else if constexpr (access == Access::host) {
      chase.outcome->end =
          follow(chase.start, [](const Node* node) { return load_uncached(&node->next); });
    } else {
      chase.outcome->end = follow(chase.start, [](const Node* node) {
        return load_global<access == Access::past_l1>(&node->next);
      });
    }
  }
};

template <Access access>
void pass(const Chase& chase) {
  Teams policy(1, 1);
  if (access == Access::scratch) {
    policy.set_scratch_size(
        0,
        Kokkos::PerTeam(static_cast<int>(team_scratch_bytes<Node>(chase.count * chase.spacing))));
  }
  Kokkos::parallel_for("Latency", policy, Follow<access>{chase});
}

// A page goes to the NUMA node of the thread that touches it first, which must be the chasing one.
void place_ring(Node* nodes, Index length) {
  constexpr Index page = 4 * kib / Index{sizeof(Node)};
  Kokkos::parallel_for(
      "Latency::place", Teams(1, 1), KOKKOS_LAMBDA(const Team&) {
        for (Index n = 0; n < length; n += page) nodes[n].next = nullptr;
      });
}

// Links in the ring's order, so that what this leaves in the caches is visited last.
void link_ring(Node* nodes, Index count, Index spacing, const Permutation& order) {
  Kokkos::parallel_for(
      "Latency::link", Range(0, count), KOKKOS_LAMBDA(Index k) {
        nodes[order(k) * spacing].next = nodes + order(k + 1 < count ? k + 1 : 0) * spacing;
      });
}

Index hops_per_pass(const Case& chase, Index count) {
  // A GPU starts each pass with an empty L1, whose filling must not weigh.
  const Index hops = chase.access == Access::host ? Index{1} << 14
                     : chase.size <= mib          ? Index{1} << 20
                                                  : Index{1} << 16;
  // Whole laps would end where a kernel that does nothing ends.
  return hops % count == 0 ? hops + 1 : hops;
}

class LatencyWorkload final : public Workload {
 public:
  LatencyWorkload(const Case& chase, Kernel kernel)
      : kernel_(std::move(kernel)),
        count_(chase.size / chase.line_bytes),
        spacing_(chase.line_bytes / Index{sizeof(Node)}),
        hops_(hops_per_pass(chase, count_)),
        order_(count_, chase.seed),
        device_nodes_(
            allocate<Node>("Latency::ring", chase.access == Access::host ? 0 : count_ * spacing_)),
        host_nodes_(allocate<Node, PinnedMemory>(
            "Latency::host_ring", chase.access == Access::host ? count_ * spacing_ : 0)),
        nodes_(chase.access == Access::host ? host_nodes_.data() : device_nodes_.data()),
        outcome_("Latency::outcome") {
    if (!on_gpu) place_ring(nodes_, count_ * spacing_);
    link_ring(nodes_, count_, spacing_, order_);
    if (chase.fits_cache) advance(count_);
    LatencyWorkload::reset();
  }

  void reset() override {
    Kokkos::fence();
    outcome_() = {};
  }

  void run() override { advance(hops_); }

  Problem verify() override {
    if (outcome_().end == node(place_)) return {};
    return "the chase ended at the wrong node";
  }

  Work work() const override { return {.items = static_cast<double>(hops_)}; }

  Counters counters(const Timing& timing) const override {
    const auto hops = static_cast<double>(hops_);
    Counters counters = {{"latency_ns", timing.pass_seconds * 1e9 / hops}};
    if (has_cycle_counter)
      counters["latency_cycles"] = static_cast<double>(outcome_().cycles) / hops;
    return counters;
  }

 private:
  const Node* node(Index place) const { return nodes_ + order_(place) * spacing_; }

  // Each pass goes on where the last one ended, so none finds the other's lines in a cache.
  void advance(Index hops) {
    kernel_({nodes_, count_, spacing_, node(place_), hops, outcome_.data()});
    place_ = (place_ + hops) % count_;
  }

  Kernel kernel_;
  Index count_;
  Index spacing_;
  Index hops_;
  Index place_ = 0;
  Permutation order_;
  Array<Node> device_nodes_;
  Array<Node, PinnedMemory> host_nodes_;
  Node* nodes_;
  Kokkos::View<Outcome, PinnedMemory> outcome_;
};

std::unique_ptr<Workload> create_workload(const Case& chase) {
  return std::make_unique<LatencyWorkload>(chase,
                                           chase.access == Access::scratch  ? pass<Access::scratch>
                                           : chase.access == Access::cached ? pass<Access::cached>
                                           : chase.access == Access::host   ? pass<Access::host>
                                                                          : pass<Access::past_l1>);
}

Problem obstacle(const Point& point, const Device& device) {
  if (point.is(level["host"])) {
    if (device.is_gpu) return hierarchy::needs_l1_bypass(device);
    return "level=host is a GPU backend's way to the host's memory; on a CPU that is dram";
  }
  if (Problem problem = hierarchy::level_obstacle(point, device, 1)) return problem;
  // One thread on a ring of several times L1 misses it with any kind of load.
  const Index l1 = device.cache_bytes(1);
  const bool overflows_l1 = l1 > 0 && point.number(working_set) >= beyond_cache * l1;
  return point.is(level["l2"]) && !overflows_l1 ? hierarchy::needs_l1_bypass(device) : Problem();
}

Plan plan(Point& point, const Setup& setup) {
  const Device& device = setup.machine.device;
  const bool on_host = point.is(level["host"]);
  if (on_host) point.set_default({working_set, 2 * mib});
  // No more than the caches need, since a larger ring adds the misses of address translation.
  if (point.is(level["dram"])) {
    point.set_default(
        {working_set, round_up(beyond_cache * device.sizing_cache_bytes() + 1, 256 * mib)});
  }
  hierarchy::resolve_level_and_size(point, device, 1);
  const Index size = point.number(working_set);
  const Access access = on_host                     ? Access::host
                        : point.is(level["shared"]) ? Access::scratch
                        : point.is(level["l2"])     ? Access::past_l1
                                                    : Access::cached;
  const bool fits_cache = !on_host && size <= 2 * device.last_cache_bytes();
  const Case chase{size, access, fits_cache, setup.seed, device.line_bytes};
  return {.obstacle = obstacle(point, device),
          .footprint = on_host ? Footprint{.pinned = size} : Footprint{.device = size},
          .create = [chase] { return create_workload(chase); }};
}

std::vector<Point> suite(Suite suite, const Machine& machine) {
  std::vector<Point> points = hierarchy::level_suite(suite, machine.device);
  if (machine.device.is_gpu && (suite == Suite::standard || suite == Suite::full)) {
    const auto levels = std::ssize(hierarchy::levels_of(machine.device));
    points.insert(points.begin() + levels, Point{level["host"]});
  }
  return points;
}

}  // namespace

Family family() {
  const Figure latency{"latency_ns", "ns", 1, Figure::Better::lower};
  return {.name = "Latency",
          .summary = "The time of one dependent load from each level, by a random pointer chase.",
          .axes = {level.swept_by(hierarchy::levels_unless_sized<level>), working_set},
          .figure = latency,
          .columns = {Column::of(latency), {"latency_cycles", "cycles"}},
          .suite = suite,
          .plan = plan,
          .flag =
              [latency](std::vector<Sample>& samples) {
                hierarchy::flag_alike_levels(samples, {}, latency);
              },
          .remarks =
              [latency](const std::vector<Sample>& samples, const Machine& machine) {
                return hierarchy::describe_plateaus(samples, {}, latency, machine.device, 1);
              }};
}

}  // namespace memstrata::latency
