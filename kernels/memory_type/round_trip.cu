#include "kernels/memory_type/round_trip.cuh"

#include <algorithm>
#include <array>
#include <limits>

#include "core/base/phase_clock.hpp"
#include "kernels/memory_type/rounds.hpp"

namespace memstrata::memory_type {
namespace {

using cuda::Side;
using Move = Type::Move;

enum class Phase { host, to_device, launch, to_host, sync, count };

class RoundTrip final : public Workload {
 public:
  RoundTrip(const Case& trip, Kernel kernel)
      : case_(trip), kernel_(std::move(kernel)), rounds_(trip.count, trip.side, trip.seed) {
    constexpr cuda::Space spaces[] = {cuda::Space::managed, cuda::Space::pinned,
                                      cuda::Space::pageable, cuda::Space::registered};
    for (const int n : {a, b, c}) {
      host_[n] = cuda::allocate<float>(spaces[static_cast<int>(trip.type.host)], trip.count);
      device_[n] = trip.type.move == Move::copy
                       ? cuda::allocate<float>(cuda::Space::device, trip.count)
                       : host_[n];
    }
    if (trip.type.move == Move::advise) {
      // The inputs move to the GPU on a fault. The result is written once, so across the link.
      for (const int n : {a, b}) {
        cuda::advise(host_[n].get(), bytes(), cudaMemAdviseSetPreferredLocation, Side::device);
      }
      host_[c] = std::static_pointer_cast<float[]>(cuda::keep_on_host(host_[c], bytes()));
    }
    rounds_.fill(host_[a].get(), host_[b].get());
    RoundTrip::reset();
  }

  void reset() override {
    std::fill_n(host_[c].get(), case_.count, std::numeric_limits<float>::quiet_NaN());
    clock_ = {};
    trips_ = wrong_ = 0;
  }

  void run() override { trip(); }

  std::optional<double> run_timed(std::int64_t passes) override {
    double seconds = 0;
    for (; passes > 0; --passes) seconds += trip();
    return seconds;
  }

  Work work() const override { return {.bytes = 3.0 * static_cast<double>(bytes())}; }

  Problem verify() override {
    if (trips_ > 0 && wrong_ == 0) return {};
    return std::to_string(wrong_) + " of " + std::to_string(trips_) +
           " round trips brought a wrong result";
  }

  Counters counters(const Timing& timing) const override {
    Counters counters = {{"host_seconds", clock_.mean(Phase::host)},
                         {"launch_seconds", clock_.mean(Phase::launch)},
                         {"overall_seconds", timing.pass_seconds},
                         {"first_pass_seconds", timing.first_pass_seconds}};
    if (moves()) {
      counters["to_device_seconds"] = clock_.mean(Phase::to_device);
      counters["to_host_seconds"] = clock_.mean(Phase::to_host);
    }
    if (case_.type.async) counters["sync_seconds"] = clock_.mean(Phase::sync);
    return counters;
  }

 private:
  static constexpr int a = 0, b = 1, c = 2;

  std::int64_t bytes() const { return case_.count * std::int64_t{sizeof(float)}; }
  bool moves() const { return case_.type.move == Move::copy || case_.type.move == Move::prefetch; }

  double trip() {
    const auto step = [this](Phase phase) {
      if (!case_.type.async) cuda::wait_for(stream_);
      return clock_.end(phase);
    };
    rounds_.next();
    clock_.begin_pass();
    rounds_.fill(host_[a].get(), host_[b].get());
    double seconds = clock_.end(Phase::host);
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
    if (case_.type.async) {
      cuda::wait_for(stream_);
      seconds += clock_.end(Phase::sync);
    }
    ++trips_;
    wrong_ += rounds_.is_right(host_[c].get()) ? 0 : 1;
    return seconds + clock_.end(Phase::host);
  }

  // A managed buffer lies on one side, so all three go both ways.
  void move(Side to) {
    for (const int n : {a, b, c}) {
      if (case_.type.move == Move::copy) {
        if (n != c && to == Side::device) copy(device_[n].get(), host_[n].get());
        if (n == c && to == Side::host) copy(host_[n].get(), device_[n].get());
      } else if (case_.concurrent_managed_access) {
        cuda::prefetch(host_[n].get(), bytes(), to, stream_);
      } else {
        const unsigned owner = to == Side::host ? cudaMemAttachHost : cudaMemAttachGlobal;
        cuda::check(cudaStreamAttachMemAsync(stream_.get(), host_[n].get(), 0, owner),
                    "to attach managed memory");
      }
    }
  }

  void copy(float* to, const float* from) const {
    cuda::check(cudaMemcpyAsync(to, from, bytes(), cudaMemcpyDefault, stream_.get()), "to copy");
  }

  Case case_;
  Kernel kernel_;
  Rounds rounds_;
  cuda::Stream stream_ = cuda::make_stream();
  std::array<std::shared_ptr<float[]>, 3> host_;
  std::array<std::shared_ptr<float[]>, 3> device_;
  PhaseClock<Phase> clock_;
  std::int64_t trips_ = 0;
  std::int64_t wrong_ = 0;
};

}  // namespace

std::unique_ptr<Workload> make_workload(const Case& trip, Kernel kernel) {
  return std::make_unique<RoundTrip>(trip, std::move(kernel));
}

std::unique_ptr<Workload> create_workload(const Case& trip) {
  return make_workload(trip, choose_kernel(trip));
}

}  // namespace memstrata::memory_type
