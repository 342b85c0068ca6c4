#include "kernels/memory_type/round_trip.cuh"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <limits>

#include "core/base/statistics.hpp"
#include "core/base/stopwatch.hpp"
#include "core/family/self_timed.hpp"
#include "kernels/memory_type/rounds.hpp"

namespace memstrata::memory_type {
namespace {

using cuda::Side;
using Move = Type::Move;

enum class Phase { host, to_device, launch, to_host, sync, count };

// The driver takes migrations of a page that follow within 0.5 ms for thrashing. After a few it
// leaves the page on the host, and lets the GPU reach it across the link.
constexpr double pause_seconds = 0.6e-3;

// The host faults on a page that has been on the GPU.
std::int64_t page_faults() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

class RoundTrip final : public SelfTimed {
 public:
  RoundTrip(const TripConfig& trip, Kernel kernel)
      : config_(trip), kernel_(std::move(kernel)), rounds_(trip.count, trip.side, trip.seed) {
    constexpr cuda::Space spaces[] = {cuda::Space::managed, cuda::Space::pinned,
                                      cuda::Space::pageable, cuda::Space::registered};
    for (const int n : {a, b, c}) {
      host_[n] = cuda::allocate<float>(spaces[static_cast<int>(trip.type.host)], trip.count);
      device_[n] = trip.type.move == Move::copy
                       ? cuda::allocate<float>(cuda::Space::device, trip.count)
                       : host_[n];
    }
    if (trip.type.move == Move::advise) {
      // The inputs migrate to the GPU on a fault. The result is written only once, so it is written
      // across PCIe or NVLink.
      for (const int n : {a, b}) {
        cuda::advise(host_[n].get(), bytes(), cudaMemAdviseSetPreferredLocation, Side::device);
      }
      keep_on_host(c);
    } else if (trip.type.move == Move::never) {
      for (const int n : {a, b, c}) keep_on_host(n);
    }
    rounds_.fill(host_[a].get(), host_[b].get());
    RoundTrip::reset();
  }

  void reset() override {
    std::fill_n(host_[c].get(), config_.count, std::numeric_limits<float>::quiet_NaN());
    clock_ = {};
    trips_ = wrong_ = migrated_ = 0;
  }

  Work work() const override { return {.bytes = 3.0 * static_cast<double>(bytes())}; }

  Problem verify() override {
    if (trips_ > 0 && wrong_ == 0) return time_movement();
    return std::to_string(wrong_) + " of " + std::to_string(trips_) +
           " round trips brought a wrong result";
  }

  Counters counters(const Timing& timing) const override {
    const auto size = static_cast<double>(bytes());
    Counters counters = {{"host_seconds", clock_.mean(Phase::host)},
                         {"launch_seconds", clock_.mean(Phase::launch)},
                         {"overall_seconds", timing.pass_seconds},
                         {"first_pass_seconds", timing.first_pass_seconds},
                         {"movement_seconds", there_seconds_ + back_seconds_},
                         {"to_device_bytes_per_second", 2 * size / there_seconds_},
                         {"to_host_bytes_per_second", size / back_seconds_}};
    // A prefetch moves pages without a fault.
    if (config_.type.host == Type::Host::managed && !moves()) {
      counters["migrated_fraction"] = static_cast<double>(migrated_) / static_cast<double>(trips_);
    }
    if (moves()) {
      counters["to_device_seconds"] = clock_.mean(Phase::to_device);
      counters["to_host_seconds"] = clock_.mean(Phase::to_host);
    }
    if (config_.type.async) counters["sync_seconds"] = clock_.mean(Phase::sync);
    return counters;
  }

 private:
  static constexpr int a = 0, b = 1, c = 2;

  std::int64_t bytes() const { return config_.count * std::int64_t{sizeof(float)}; }
  bool moves() const {
    return config_.type.move == Move::copy || config_.type.move == Move::prefetch;
  }

  void keep_on_host(int n) {
    host_[n] = std::static_pointer_cast<float[]>(cuda::keep_on_host(host_[n], bytes()));
  }

  // The pause is untimed. It spins, so that the core is as quick afterwards as with the other
  // types.
  void pause() {
    if (config_.type.move != Move::fault) return;
    for (const Stopwatch waiting; waiting.seconds() < pause_seconds;) {
    }
    clock_.skip();
  }

  double timed_pass() override {
    const auto step = [this](Phase phase) {
      if (!config_.type.async) cuda::wait_for(stream_);
      return clock_.end(phase);
    };
    rounds_.next();
    const std::int64_t faults = page_faults();
    clock_.begin_pass();
    rounds_.fill(host_[a].get(), host_[b].get());
    double seconds = clock_.end(Phase::host);
    pause();
    if (moves()) {
      move(Side::device);
      seconds += step(Phase::to_device);
    }
    kernel_(device_[a].get(), device_[b].get(), device_[c].get(), stream_.get());
    seconds += step(Phase::launch);
    if (moves()) {
      move(Side::host);
      seconds += step(Phase::to_host);
    }
    if (config_.type.async) {
      cuda::wait_for(stream_);
      seconds += clock_.end(Phase::sync);
    }
    pause();
    ++trips_;
    wrong_ += rounds_.is_right(host_[c].get()) ? 0 : 1;
    seconds += clock_.end(Phase::host);
    migrated_ += page_faults() > faults ? 1 : 0;
    return seconds;
  }

  // Times the movement of the same buffers alone, without the arithmetic and without the host's
  // filling and checking.
  Problem time_movement() {
    const auto total = cuda::allocate<unsigned>(cuda::Space::device, 1);
    cuda::check(cudaMemsetAsync(total.get(), 0, sizeof(unsigned), stream_.get()), "to clear a sum");
    unsigned expected = 0;
    const auto timed = [this](const auto& enqueue) {
      const Stopwatch stopwatch;
      enqueue();
      cuda::wait_for(stream_);
      return stopwatch.seconds();
    };
    const auto write = [&] {
      write_result(device_[c].get(), config_.count, total.get(), stream_.get());
    };
    std::vector<double> there;
    std::vector<double> back;
    for (const Stopwatch all; there.size() < 9 && (there.size() < 2 || all.seconds() < 0.05);) {
      rounds_.next();
      rounds_.fill(host_[a].get(), host_[b].get());
      pause();
      there.push_back(timed([&] {
        for (const int n : {a, b}) move(n, Side::device);
        read_inputs(device_[a].get(), device_[b].get(), config_.count, total.get(), stream_.get());
      }));
      // A result that migrates starts on the GPU.
      timed([&] {
        move(c, Side::device);
        write();
      });
      pause();
      back.push_back(timed([&] {
        write();
        move(c, Side::host);
        cuda::wait_for(stream_);
        const volatile float* const result = host_[c].get();
        for (std::int64_t i = 0; i < config_.count; i += 4096 / sizeof(float)) (void)result[i];
      }));
      timed([&] {
        for (const int n : {a, b}) move(n, Side::host);
      });
      expected += rounds_.sum_of_bits();
      std::int64_t wrong = 0;
      for (std::int64_t i = 0; i < config_.count; ++i)
        wrong += host_[c][i] != result_word(expected, i);
      if (wrong > 0) return "the movement alone brought a wrong result";
    }
    // The first round is left out, since it loads the kernels.
    there_seconds_ = median({there.begin() + 1, there.end()});
    back_seconds_ = median({back.begin() + 1, back.end()});
    return {};
  }

  // A managed buffer lies on one side, so all three go both ways.
  void move(Side to) {
    for (const int n : {a, b, c}) move(n, to);
  }

  void move(int n, Side to) {
    if (!moves()) return;
    if (config_.type.move == Move::copy) {
      if (n != c && to == Side::device) copy(device_[n].get(), host_[n].get());
      if (n == c && to == Side::host) copy(host_[n].get(), device_[n].get());
    } else if (config_.concurrent_managed_access) {
      cuda::prefetch(host_[n].get(), bytes(), to, stream_);
    } else {
      const unsigned owner = to == Side::host ? cudaMemAttachHost : cudaMemAttachGlobal;
      cuda::check(cudaStreamAttachMemAsync(stream_.get(), host_[n].get(), 0, owner),
                  "to attach managed memory");
    }
  }

  void copy(float* to, const float* from) const {
    cuda::check(cudaMemcpyAsync(to, from, bytes(), cudaMemcpyDefault, stream_.get()), "to copy");
  }

  TripConfig config_;
  Kernel kernel_;
  Rounds rounds_;
  cuda::Stream stream_ = cuda::make_stream();
  std::array<std::shared_ptr<float[]>, 3> host_;
  std::array<std::shared_ptr<float[]>, 3> device_;
  PhaseClock<Phase> clock_;
  std::int64_t trips_ = 0;
  std::int64_t wrong_ = 0;
  std::int64_t migrated_ = 0;
  double there_seconds_ = 0;
  double back_seconds_ = 0;
};

}  // namespace

std::unique_ptr<Workload> make_workload(const TripConfig& trip, Kernel kernel) {
  return std::make_unique<RoundTrip>(trip, std::move(kernel));
}

std::unique_ptr<Workload> create_workload(const TripConfig& trip) {
  return make_workload(trip, choose_kernel(trip));
}

}  // namespace memstrata::memory_type
