#include "kernels/latency/chase.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/sizes.hpp"
#include "core/machine/mapping.hpp"
#include "kernels/common/place.hpp"
#include "kernels/latency/layout.hpp"

namespace memstrata::latency {
inline namespace MEMSTRATA_FORM {
namespace {

// CUDA takes shared memory out of L1 for the scratch of every team that could be resident. A range
// has none, which leaves an H100 216 KiB of L1 in place of 184.
void pass_without_scratch(const Chase& chase) {
  Kokkos::parallel_for(
      "Latency", Range(0, 1),
      KOKKOS_LAMBDA(Index) { Follow<Access::cached>{chase}.follow_in_memory(); });
}

template <Access access>
void pass(const Chase& chase) {
  if (on_gpu && access == Access::cached) return pass_without_scratch(chase);
  Teams policy = team_per_thread();
  if (access == Access::scratch) {
    policy.set_scratch_size(
        0,
        Kokkos::PerTeam(static_cast<int>(team_scratch_bytes<Node>(chase.count * chase.spacing))));
  }
  Kokkos::parallel_for("Latency", policy, Follow<access>{chase});
}

constexpr Index node_bytes = sizeof(Node);

// A page goes to the NUMA node of the thread that touches it first, which must be the chasing one.
// Pages between the lines of a spread chase stay untouched.
void touch_nodes(Node* nodes, const ChaseConfig& chase, const Layout& layout) {
  const bool is_sparse = chase.shape == Shape::spread;
  const Index count = is_sparse ? layout.count() : divide_up(chase.size, 4 * kib);
  Kokkos::parallel_for(
      "Latency::place", team_per_thread(), KOKKOS_LAMBDA(const Team& team) {
        if (team.league_rank() > 0) return;
        for (Index n = 0; n < count; ++n)
          nodes[(is_sparse ? layout(n) : n * 4 * kib) / node_bytes].next = nullptr;
      });
}

// Links the nodes in the order of the chase, so that the lines which this leaves in the caches are
// visited last.
void link_nodes(Node* nodes, const Layout& layout) {
  constexpr Index run = on_gpu ? 1 : 64;  // Within a run, each offset is computed once.
  Kokkos::parallel_for(
      "Latency::link", Range(0, divide_up(layout.count(), run)), KOKKOS_LAMBDA(Index r) {
        Node* node = nodes + layout(r * run) / node_bytes;
        for (Index k = r * run + 1; k <= (r + 1) * run && k <= layout.count(); ++k) {
          Node* const next = nodes + layout(k < layout.count() ? k : 0) / node_bytes;
          node->next = next;
          node = next;
        }
      });
}

Index hops_per_pass(const ChaseConfig& chase, Index count) {
  // A GPU starts each pass with an empty L1, so a pass must be long enough to hide its filling.
  const Index hops = Index{1} << (chase.access == Access::host ? 14 : chase.fits_l1 ? 20 : 16);
  // After whole laps, the check could not tell the chase from a kernel that does nothing.
  return hops % count == 0 ? hops + 1 : hops;
}

Array<Index, PinnedMemory> list_offsets(const ChaseConfig& chase) {
  if (chase.shape != Shape::spread) return {};
  const auto offsets = allocate<Index, PinnedMemory>("Latency::offsets", chase.lines);
  std::ranges::copy(spread_lines(chase.size, chase.lines, chase.line_bytes, chase.seed),
                    offsets.data());
  return offsets;
}

class LatencyWorkload final : public Workload {
 public:
  LatencyWorkload(const ChaseConfig& chase, Kernel kernel, std::shared_ptr<Placed> placed)
      : kernel_(std::move(kernel)),
        placed_(std::move(placed)),
        offsets_(list_offsets(chase)),
        layout_(chase, offsets_.data()),
        count_(layout_.count()),
        spacing_(chase.line_bytes / node_bytes),
        hops_(hops_per_pass(chase, count_)),
        outcome_("Latency::outcome") {
    allocate_nodes(chase);
    if (!on_gpu) touch_nodes(nodes_, chase, layout_);
    link_nodes(nodes_, layout_);
    if (chase.fits_cache) advance(count_);
    LatencyWorkload::reset();
    if (mapping_) huge_share_ = mapping_->share_in_huge_pages();
    if (chase.huge_pages.value_or(false)) node::require_huge_pages(huge_share_);
  }

  void reset() override {
    Kokkos::fence();
    outcome_() = {};
  }

  void run() override { advance(hops_); }

  Problem verify() override {
    if (outcome_().end == node_at(place_)) return {};
    return "the chase ended at the wrong node";
  }

  Work work() const override { return {.items = static_cast<double>(hops_)}; }

  Counters counters(const Timing& timing) const override {
    placed_->confirm();
    const auto hops = static_cast<double>(hops_);
    Counters counters = {{"latency_ns", timing.pass_seconds * 1e9 / hops}};
    // A CPU's time stamps tick at another rate than its core, so it gets no cycles.
    if (on_gpu && has_cycle_counter)
      counters["latency_cycles"] = static_cast<double>(outcome_().cycles) / hops;
    if (huge_share_) counters["huge_page_fraction"] = *huge_share_;
    return counters;
  }

 private:
  void allocate_nodes(const ChaseConfig& chase) {
    const Index length = chase.size / node_bytes;
    if (chase.huge_pages) {
      nodes_ = static_cast<Node*>(mapping_.emplace(chase.size, *chase.huge_pages).data());
    } else if (chase.access == Access::host) {
      host_nodes_ = allocate<Node, PinnedMemory>("Latency::host_ring", length);
      nodes_ = host_nodes_.data();
    } else {
      // Strides count from an aligned address, as lines and pages do.
      device_nodes_ = chase.shape == Shape::dense
                          ? allocate<Node>("Latency::ring", length)
                          : allocate_at_multiple<Node>("Latency::ring", length, 4 * kib);
      placed_->place(device_nodes_, 0, 1);
      nodes_ = device_nodes_.data();
    }
  }

  const Node* node_at(Index place) const { return nodes_ + layout_(place) / node_bytes; }

  // Each pass continues where the last one ended, so that it does not find the last one's lines in
  // a cache.
  void advance(Index hops) {
    kernel_({nodes_, count_, spacing_, node_at(place_), hops, outcome_.data()});
    place_ = (place_ + hops) % count_;
  }

  Kernel kernel_;
  std::shared_ptr<Placed> placed_;
  Array<Index, PinnedMemory> offsets_;
  Layout layout_;
  Index count_;
  Index spacing_;
  Index hops_;
  Index place_ = 0;
  Array<Node> device_nodes_;
  Array<Node, PinnedMemory> host_nodes_;
  std::optional<Mapping> mapping_;
  std::optional<double> huge_share_;
  Node* nodes_ = nullptr;
  Kokkos::View<Outcome, PinnedMemory> outcome_;
};

}  // namespace

std::unique_ptr<Workload> make_workload(const ChaseConfig& chase, Kernel kernel,
                                        std::shared_ptr<Placed> placed) {
  return std::make_unique<LatencyWorkload>(chase, std::move(kernel), std::move(placed));
}

std::unique_ptr<Workload> create_workload(const ChaseConfig& chase) {
  return make_workload(chase,
                       chase.access == Access::scratch  ? pass<Access::scratch>
                       : chase.access == Access::cached ? pass<Access::cached>
                       : chase.access == Access::host   ? pass<Access::host>
                                                        : pass<Access::past_l1>,
                       std::make_shared<Placed>(chase.placement));
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::latency
