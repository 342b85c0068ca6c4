#include "kernels/latency/chase.hpp"

#include <utility>

#include "core/base/permutation.hpp"
#include "core/base/sizes.hpp"

namespace memstrata::latency {
inline namespace MEMSTRATA_FORM {
namespace {

template <Access access>
void pass(const Chase& chase) {
  Teams policy = team_per_thread();
  if (access == Access::scratch) {
    policy.set_scratch_size(
        0,
        Kokkos::PerTeam(static_cast<int>(team_scratch_bytes<Node>(chase.count * chase.spacing))));
  }
  Kokkos::parallel_for("Latency", policy, Follow<access>{chase});
}

// A page goes to the NUMA node of the thread that touches it first, which must be the chasing one.
void touch_nodes(Node* nodes, Index length) {
  constexpr Index page = 4 * kib / Index{sizeof(Node)};
  Kokkos::parallel_for(
      "Latency::place", team_per_thread(), KOKKOS_LAMBDA(const Team& team) {
        if (team.league_rank() > 0) return;
        for (Index n = 0; n < length; n += page) nodes[n].next = nullptr;
      });
}

// Links the nodes in the order of the chase, so that the lines which this leaves in the caches are
// visited last.
void link_nodes(Node* nodes, Index count, Index spacing, const Permutation& order) {
  Kokkos::parallel_for(
      "Latency::link", Range(0, count), KOKKOS_LAMBDA(Index k) {
        nodes[order(k) * spacing].next = nodes + order(k + 1 < count ? k + 1 : 0) * spacing;
      });
}

Index hops_per_pass(const ChaseConfig& chase, Index count) {
  // A GPU starts each pass with an empty L1, so a pass must be long enough to hide its filling.
  const Index hops = chase.access == Access::host ? Index{1} << 14
                     : chase.size <= mib          ? Index{1} << 20
                                                  : Index{1} << 16;
  // After whole laps, the check could not tell the chase from a kernel that does nothing.
  return hops % count == 0 ? hops + 1 : hops;
}

class LatencyWorkload final : public Workload {
 public:
  LatencyWorkload(const ChaseConfig& chase, Kernel kernel, std::shared_ptr<Placed> placed)
      : kernel_(std::move(kernel)),
        placed_(std::move(placed)),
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
    placed_->place(device_nodes_, 0, 1);
    if (!on_gpu) touch_nodes(nodes_, count_ * spacing_);
    link_nodes(nodes_, count_, spacing_, order_);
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
    placed_->confirm();
    const auto hops = static_cast<double>(hops_);
    Counters counters = {{"latency_ns", timing.pass_seconds * 1e9 / hops}};
    if (on_gpu && has_cycle_counter)
      counters["latency_cycles"] = static_cast<double>(outcome_().cycles) / hops;
    return counters;
  }

 private:
  const Node* node(Index place) const { return nodes_ + order_(place) * spacing_; }

  // Each pass continues where the last one ended, so that it does not find the last one's lines in
  // a cache.
  void advance(Index hops) {
    kernel_({nodes_, count_, spacing_, node(place_), hops, outcome_.data()});
    place_ = (place_ + hops) % count_;
  }

  Kernel kernel_;
  std::shared_ptr<Placed> placed_;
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
