#include "kernels/soak/family.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/base/stopwatch.hpp"
#include "core/cuda/device.hpp"
#include "core/family/self_timed.hpp"
#include "core/kokkos/backend.hpp"
#include "core/machine/cpu_facts.hpp"
#include "kernels/common/place.hpp"

namespace memstrata::soak {
namespace {

class SoakWorkload final : public SelfTimed {
 public:
  SoakWorkload(Loads loads, const PassConfig& config) : loads_(std::move(loads)), config_(config) {}

  // The errors of the warm-up are kept, since no repetition has reported them.
  void reset() override {
    for (Tally& tally : tallies_) tally = {.errors = is_reported_ ? 0 : tally.errors};
    is_reported_ = false;
  }

  Work work() const override { return {.loads_link = loads_.links[0].has_value()}; }

  Problem verify() override {
    is_reported_ = true;
    for (std::size_t k = 0; k < load_kinds.size() && config_.fails_on_errors; ++k) {
      if (tallies_[k].errors == 0) continue;
      return fmt::format("the {} load had {} wrong {}", load_kinds[k].name, tallies_[k].errors,
                         load_kinds[k].outputs);
    }
    return {};
  }

  Counters counters(const Timing& /*timing*/) const override {
    Counters counters;
    for (std::size_t k = 0; k < load_kinds.size(); ++k) {
      const auto& [amount, seconds, errors] = tallies_[k];
      if (seconds <= 0) continue;
      counters[load_kinds[k].counter("rate")] = amount / seconds;
      counters[load_kinds[k].counter("seconds")] = seconds;
      counters[load_kinds[k].counter("errors")] = errors;
      counters.emplace(bandwidth_figure.counter, amount / seconds);
    }
    if (core_hz_) counters["running_clock_hz"] = *core_hz_;
    return counters;
  }

 private:
  double timed_pass() override {
    const Stopwatch pass;
    // The copies end a little early, since the cores would cool while they waited for them.
    constexpr double link_share = 0.85;
    for (const auto& link : loads_.links) {
      if (link) link->start(link_share * config_.seconds);
    }
    if (loads_.kernels) alternate(*loads_.kernels);
    for (std::size_t l = 0; l < loads_.links.size(); ++l) {
      if (const auto& link = loads_.links[l]) tallies_[2 + l] += link->finish();
    }
    // A pass lasts its period even without kernels, which bounds the rate of a worker's reports.
    std::this_thread::sleep_for(std::chrono::duration<double>(config_.seconds - pass.seconds()));
    return pass.seconds();
  }

  // The kernels take turns faster than a power controller reacts. So the one that draws more makes
  // up for the other, and the device stays near its cap.
  void alternate(const std::array<KernelLoad, 2>& kernels) {
    constexpr double memory_share = 0.4;
    std::array<double, 2> seconds = {};
    while (seconds[0] + seconds[1] < config_.seconds || seconds[1] == 0) {
      const std::size_t k = seconds[0] <= memory_share * (seconds[0] + seconds[1]) ? 0 : 1;
      const Stopwatch launch;
      kernels[k].launch();
      seconds[k] += launch.seconds();
      tallies_[k].amount += kernels[k].amount;
    }
    if (!config_.on_gpu) core_hz_ = measure_core_hz();
    for (std::size_t k = 0; k < kernels.size(); ++k) {
      tallies_[k] += {0, seconds[k], static_cast<double>(kernels[k].take_errors())};
    }
  }

  Loads loads_;
  PassConfig config_;
  std::array<Tally, load_kinds.size()> tallies_;
  bool is_reported_ = false;
  std::optional<double> core_hz_;
};

std::array<KernelLoad, 2> create_kernels(const node::Place& place, std::int64_t bytes,
                                         std::uint64_t seed) {
  const Device& device = place.machine.device;
  const int threads = place.machine.threads;
  if constexpr (has_gpu_backend) {
    if (device.is_gpu) {
      return {for_gpu::create_memory_load(
                  {.bytes = bytes, .launch_bytes = 16 * mib * device.units, .seed = seed}),
              for_gpu::create_arithmetic_load(
                  {.items = std::int64_t{3072} * device.units,
                   .steps = 2048,
                   .uses_doubles = 4 * device.double_lanes >= device.float_lanes,
                   .seed = seed})};
    }
  }
  return {
      for_cpu::create_memory_load({bytes, 8 * mib * threads, threads, place.placement, seed}),
      for_cpu::create_arithmetic_load(
          {.items = std::int64_t{256} * threads, .steps = 4096, .threads = threads, .seed = seed})};
}

// Returns the sizes of a copy to the host and of one to the peer, each 0 if there is no such link.
// A hundred round trips fill a pass on the fastest links.
std::array<std::int64_t, 2> copy_sizes(const Device& gpu, std::int64_t milliseconds) {
  const std::int64_t bytes =
      power_of_two_within(std::min(gpu.memory_bytes / 256, milliseconds * 3 * mib / 2));
  return {gpu.shares_host_memory ? 0 : bytes / 4, gpu.peer ? bytes : 0};
}

Plan plan(Point& point, const Setup& setup) {
  const bool runs_kernels = point.is(axis::load["all"]);
  if (!runs_kernels) {
    using namespace node::axis;
    for (const Axis& unused : {axis::size, space, threads, cpu_node, memory_node})
      point.erase(unused);
  }
  const node::Place place =
      runs_kernels ? node::locate(point, setup.machine) : node::Place{setup.machine.native()};
  const Device& device = place.machine.device;
  if (runs_kernels) {
    // The host's NUMA nodes may share one limit of memory.
    point.set_default({axis::size, device.is_gpu && !device.shares_host_memory
                                       ? device.memory_bytes / mib * 3 / 4 * mib
                                       : streaming_array_bytes(device, 8)});
  }
  const std::int64_t bytes = runs_kernels ? point.number(axis::size) : 0;
  const std::int64_t milliseconds = point.number(axis::period);
  const bool has_links = device.is_gpu && setup.machine.gpu;
  const auto copies = has_links ? copy_sizes(device, milliseconds) : std::array<std::int64_t, 2>{};
  const PassConfig pass{1e-3 * static_cast<double>(milliseconds), point.is(axis::errors["fail"]),
                        device.is_gpu};

  const auto create = [=, seed = setup.seed] {
    Loads loads;
    if (runs_kernels) loads.kernels = create_kernels(place, bytes, seed);
    if constexpr (has_native_cuda) {
      if (copies[0] > 0) loads.links[0] = create_link_load(copies[0], {}, seed);
      try {
        if (copies[1] > 0)
          loads.links[1] = create_link_load(copies[1], place.machine.device.peer, seed);
      } catch (const Unavailable&) {  // NOLINT(bugprone-empty-catch): its counters stay absent.
      }
    }
    return make_workload(std::move(loads), pass);
  };
  return place.complete(
      {.obstacle = !runs_kernels && copies[0] == 0 ? Problem("this device has no link to the host")
                                                   : Problem(),
       .footprint = {.device = bytes + link_relays * (2 * copies[0] + 3 * copies[1]),
                     .pinned = link_relays * copies[0]},
       .native = !runs_kernels,
       .create = create,
       .part = runs_kernels ? Part::memory : Part::link,
       .free_axes = {{axis::size.name, Freedom::streamed_amount},
                     {axis::period.name, Freedom::repeats}}});
}

}  // namespace

std::unique_ptr<Workload> make_workload(Loads loads, const PassConfig& config) {
  return std::make_unique<SoakWorkload>(std::move(loads), config);
}

Family family() {
  return {.name = "Soak",
          .summary = "Memory traffic, arithmetic and copies at once: the load of --suite=soak.",
          .axes = {axis::load, axis::size, axis::period, axis::errors, node::axis::space,
                   node::axis::threads, node::axis::cpu_node, node::axis::memory_node},
          .columns = {{"arithmetic_rate", "GFLOP/s", 1e-9},
                      {"link_rate", "link GB/s", 1e-9},
                      {"peer_link_rate", "peer GB/s", 1e-9}},
          .suite = [](Suite, const Machine&) { return std::vector<Point>(); },
          .plan = plan};
}

}  // namespace memstrata::soak
