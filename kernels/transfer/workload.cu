#include <algorithm>
#include <atomic>
#include <future>
#include <set>
#include <vector>

#include "core/base/errors.hpp"
#include "core/base/sizes.hpp"
#include "core/base/stopwatch.hpp"
#include "core/cuda/device.hpp"
#include "core/machine/host.hpp"
#include "kernels/transfer/lane.cuh"

namespace memstrata::transfer {
namespace {

// Runs a step of the preparation on a GPU, which may be another than the one that is measured.
template <class Step>
void prepare_on(int gpu, const CopyConfig& transfer, const Step& step) {
  if (gpu == transfer.device.ordinal) return step();
  cuda::borrowing(gpu, step);
}

// Starts this process's contexts on the other GPUs that the routes use.
std::vector<std::shared_ptr<void>> open_contexts(const std::vector<Route>& routes,
                                                 const CopyConfig& transfer) {
  std::set<int> gpus;
  for (const Route& route : routes) {
    gpus.insert(route.gpu);
    gpus.insert(route.peers.begin(), route.peers.end());
  }
  gpus.erase(transfer.home_gpu);
  std::vector<std::shared_ptr<void>> contexts;
  for (const int gpu : gpus) {
    prepare_on(gpu, transfer,
               [&] { contexts.push_back(cuda::open_device(gpu, transfer.keeps_contexts)); });
  }
  return contexts;
}

class TransferWorkload final : public Workload {
 public:
  TransferWorkload(const CopyConfig& transfer, const Engine& engine) : config_(transfer) {
    auto [routes, background] = routes_of(transfer);
    timed_lanes_ = routes.size();
    routes.insert(routes.end(), background.begin(), background.end());
    contexts_ = open_contexts(routes, transfer);
    for (const Route& route : routes) {
      prepare_on(route.gpu, transfer, [&] {
        const cuda::OnDevice there(route.gpu);
        if (route.gpu != transfer.home_gpu && cuda::free_bytes() < 2 * transfer.size) {
          throw Unavailable("the memory of GPU " + std::to_string(route.gpu) + " is taken");
        }
        lanes_.emplace_back(transfer, route, engine);
      });
    }
    // A kernel that was loaded later would wait for the gate.
    for (const Lane& lane : lanes_) {
      prepare_on(lane.gpu(), transfer, [&] {
        lane.hold_at(gate_);
        gate_.open();
        lane.enqueue(1);
        lane.wait();
      });
    }
    TransferWorkload::reset();
  }

  void reset() override {
    for (const Lane& lane : lanes_) lane.poison();
    totals_ = {};
  }

  // The harness waits only for its own GPU.
  void run() override {
    for (const Lane& lane : lanes_) lane.enqueue(1);
    if (contexts_.empty()) return;
    for (const Lane& lane : lanes_) lane.wait();
  }

  // Each timed lane is measured under the full load of all the others, and their rates are added.
  std::optional<double> run_timed(std::int64_t passes) override {
    std::vector<double> seconds;
    for (std::size_t l = 0; l < timed_lanes_; ++l) {
      const Lane* opposite = lanes_.size() == 2 ? &lanes_[1 - l] : nullptr;
      seconds.push_back(is_timed_on_device() ? time_on_device(lanes_[l], passes)
                                             : time_on_host(lanes_[l], opposite, passes));
    }
    totals_.passes += static_cast<double>(passes);
    if (shows_latency()) {
      totals_.call_seconds += time_on_host(lanes_[0], nullptr, 1);
      ++totals_.calls;
    }
    return totals_.times.add(seconds);
  }

  Work work() const override {
    const std::int64_t copies = lanes_[0].copies_per_pass();
    const double bytes =
        static_cast<double>(config_.size * copies) * static_cast<double>(timed_lanes_);
    const bool within_gpu = config_.direction == Direction::d2d;
    // A stream that is held takes only so many copies before it blocks the host.
    const std::int64_t most_copies =
        std::min<std::int64_t>((within_gpu ? 8 : 1) * gib / config_.size, 16);
    return {.bytes = bytes,
            .dram_bytes = within_gpu ? 2 * bytes : 0,
            .passes = std::max<std::int64_t>(most_copies / copies, 1),
            .loads_link = config_.memory != Memory::device && config_.size >= mib,
            .uses_peer = config_.memory == Memory::device && !within_gpu};
  }

  Problem verify() override {
    std::int64_t wrong = 0;
    // Another GPU's lane is checked in that GPU's own case, so that a fault is named where it lies.
    for (std::size_t l = 0; l < timed_lanes_; ++l) wrong += lanes_[l].wrong_words();
    if (wrong == 0) return {};
    return std::to_string(wrong) + " words of the copy differ from the pattern";
  }

  Counters counters(const Timing& /*timing*/) const override {
    Counters counters;
    for (const Lane& lane : lanes_) {
      if (!config_.memory_node || lane.host_numa_node() == config_.memory_node) continue;
      throw Unavailable("the host's buffer does not lie on that NUMA node");
    }
    if (const auto node = lanes_[0].host_numa_node()) counters["host_numa_node"] = *node;
    // Waiting for a core cannot lengthen copies that were all enqueued before they started.
    if (is_timed_on_device()) counters["core_wait_fraction"] = 0;
    if (totals_.calls > 0) counters["call_seconds"] = totals_.call_seconds / totals_.calls;
    if (config_.direction == Direction::both && totals_.passes > 0) {
      const double bytes = static_cast<double>(config_.size) * totals_.passes;
      counters["h2d_bytes_per_second"] = bytes / totals_.times.of_lane(0);
      counters["d2h_bytes_per_second"] = bytes / totals_.times.of_lane(1);
    }
    return counters;
  }

 private:
  bool is_timed_on_device() const {
    return config_.memory == Memory::pinned || config_.memory == Memory::device;
  }

  bool shows_latency() const { return lanes_.size() == 1 && config_.size <= mib; }

  // All lanes start when the gate opens. So the others were busy throughout if they took longer.
  double time_on_device(const Lane& timed, std::int64_t passes) {
    constexpr int most_load = 16;
    for (;; load_ *= 2) {
      {
        const cuda::Buffer opener(nullptr, [this](void*) { gate_.open(); });
        for (const Lane& lane : lanes_) lane.hold_at(gate_);
        for (const Lane& lane : lanes_)
          lane.enqueue_timed(&lane == &timed ? passes : load_ * passes);
      }
      const double seconds = timed.timed_seconds();
      bool loaded_throughout = true;
      for (const Lane& lane : lanes_) loaded_throughout &= lane.timed_seconds() >= seconds;
      gate_.check_held();
      if (loaded_throughout || load_ == most_load) return seconds;
    }
  }

  // The driver stages such copies in the calling thread, so each direction needs one of its own.
  double time_on_host(const Lane& lane, const Lane* opposite, std::int64_t passes) const {
    const cuda::OnDevice there(config_.device.ordinal);
    const auto copy = [](const Lane& which, std::int64_t copies) {
      which.enqueue(copies);
      which.wait();
    };
    std::atomic<bool> done = false;
    std::future<void> load;
    const cuda::Buffer stopper(nullptr, [&done](void*) { done = true; });
    if (opposite != nullptr) {
      std::promise<void> started;
      const std::future<void> has_started = started.get_future();
      load = std::async(std::launch::async, [&, started = std::move(started)]() mutable {
        unbind_thread(pthread_self());
        started.set_value();
        cuda::select_device(config_.device.ordinal);
        while (!done) copy(*opposite, 1);
      });
      has_started.wait();
    }
    const Stopwatch stopwatch;
    copy(lane, passes);
    const double seconds = stopwatch.seconds();
    done = true;
    if (load.valid()) load.get();
    return seconds;
  }

  struct Totals {
    LaneTimes times;
    double passes = 0;
    double call_seconds = 0;
    double calls = 0;
  };

  CopyConfig config_;
  std::vector<std::shared_ptr<void>> contexts_;
  cuda::Gate gate_;
  std::vector<Lane> lanes_;  // The timed lanes come first.
  std::size_t timed_lanes_ = 0;
  int load_ = 2;  // The other lanes make this many passes for each one that is timed.
  Totals totals_;
};

}  // namespace

std::unique_ptr<Workload> make_workload(const CopyConfig& transfer, const Engine& engine) {
  return std::make_unique<TransferWorkload>(transfer, engine);
}

std::unique_ptr<Workload> create_workload(const CopyConfig& transfer) {
  return make_workload(transfer, choose_engine(transfer));
}

}  // namespace memstrata::transfer
