#include "bench/profile/tool/gpu_calls.hpp"

#include <bit>
#include <unordered_set>
#include <utility>

namespace memstrata::profile {
namespace {

// Grids that agree in their three leading bits, and so to within a quarter, have one shape. The
// `position` in its call keeps apart the two passes of a scan, which have the same function and
// grid.
std::uint64_t shape_of(const GpuLaunch& launch, std::uint32_t position) {
  const int dropped_bits = std::max(0, 61 - std::countl_zero(launch.threads));
  const std::uint64_t size = dropped_bits * 8ULL + (launch.threads >> dropped_bits);
  return (launch.function * 4 + std::min(position, 3U)) * 512 + size;
}

}  // namespace

void GpuCalls::remember(std::uint32_t correlation, const Launch& launch) {
  // One call of the CUDA runtime may make several calls of the driver, which share its number.
  if (!launches_.try_emplace(correlation, launch).second) return;
  if (launch.awaited) ++launch.call->awaited_launches;
  launch_order_.push_back(correlation);
  if (launch_order_.size() > max_launches) forget_oldest();
}

void GpuCalls::forget_oldest() {
  stop_awaiting(launches_.extract(launch_order_.front()).mapped());
  launch_order_.pop_front();
}

void GpuCalls::forget_all() {
  while (!launch_order_.empty()) forget_oldest();
}

void GpuCalls::ignore(std::uint32_t correlation) { remember(correlation, {.ignored = true}); }

bool GpuCalls::launch(const GpuLaunch& launch, const std::shared_ptr<GpuCall>& call,
                      std::uint32_t region, std::uint64_t now_ns) {
  const std::uint64_t shape =
      shape_of(launch, call && !launch.kernel.empty() ? call->kernels++ : 0);
  remember(launch.correlation,
           {call, region, shape, launch.threads, {now_ns, now_ns}, call != nullptr});
  if (!call || call->is_copy || !launch.may_sample) return false;
  LabelCounters& label = counters_[call->totals];
  auto& schedules = label.schedules;
  if (schedules.size() == max_shapes && !schedules.contains(shape)) return false;
  Schedule& schedule = schedules[shape];
  if (!sampler_.choose(schedule, label.chosen_launches, now_ns)) return false;
  ++label.chosen_launches;
  launches_.at(launch.correlation).sampled = true;
  samples_[launch.correlation] = {call->totals, shape, schedule.launches == 1};
  return true;
}

void GpuCalls::returned(std::uint32_t correlation, std::uint64_t now_ns) {
  if (const auto launch = launches_.find(correlation); launch != launches_.end()) {
    launch->second.in_driver.end_ns = now_ns;
  }
}

void GpuCalls::sampled(std::uint32_t correlation, Interval before, Interval after) {
  const Sample& sample = samples_.at(correlation);
  ledger_.add_overhead(*sample.totals, before);
  ledger_.add_overhead(*sample.totals, after);
  sampler_.plan_next(counters_[sample.totals].schedules[sample.shape], before.ns() + after.ns(),
                     after.end_ns);
}

void GpuCalls::counted(std::uint32_t correlation, const std::optional<Counts>& counts) {
  if (!counts) {
    samples_.erase(correlation);
  } else if (const auto sample = samples_.find(correlation); sample != samples_.end()) {
    sample->second.counts = counts;
    use_if_complete(correlation);
  }
}

void GpuCalls::use_if_complete(std::uint32_t correlation) {
  const Sample sample = samples_.at(correlation);
  if (!sample.ns || !sample.counts) return;
  samples_.erase(correlation);
  counters_[sample.totals].estimate.add_sample(sample.shape, *sample.ns, *sample.counts,
                                               sample.first_launch);
  publish_counts(*sample.totals);
  ++sample.totals->samples;
}

void GpuCalls::publish_counts(Totals& totals) {
  LabelCounters& counters = counters_[&totals];
  totals.counts = counters.estimate.total();
  totals.extrapolated_ns = counters.estimate.extrapolated_ns();
  for (auto& [shape, schedule] : counters.schedules) {
    schedule.lacks_sample = counters.estimate.lacks_sample(shape);
  }
}

void GpuCalls::end(GpuCall& call) {
  call.ended = true;
  time_if_complete(call);
}

void GpuCalls::stop_awaiting(Launch& launch) {
  if (!std::exchange(launch.awaited, false)) return;
  --launch.call->awaited_launches;
  time_if_complete(*launch.call);
}

void GpuCalls::time_if_complete(GpuCall& call) {
  if (!call.ended || call.awaited_launches > 0 || call.ns == 0 || call.timed) return;
  Ledger::add_call_time(*call.totals, call.ns);
  call.timed = true;
}

// The driver moves pageable memory through a pinned buffer, which takes longer than the transfer
// that the GPU reports. Its wait for earlier work on the GPU is no part of the copy.
Interval GpuCalls::with_staging(const Launch& launch, const GpuOperation& operation) const {
  if (!operation.pageable || launch.in_driver.ns() == 0) return operation.interval;
  const std::uint64_t staged_ns = std::max(launch.in_driver.start_ns, last_operation_end_ns_);
  return {std::min(operation.interval.start_ns, staged_ns),
          std::max(operation.interval.end_ns, launch.in_driver.end_ns)};
}

void GpuCalls::add_operation(Launch& launch, const GpuOperation& operation) {
  GpuCall& call = *launch.call;
  Totals& totals = *call.totals;
  ledger_.add_busy(totals, operation.interval);
  if (call.is_copy) {
    if (operation.pageable && !std::exchange(call.pageable, true)) ++totals.pageable_copies;
  } else if (operation.kind == GpuOperation::Kind::memset) {
    totals.copied_bytes += operation.bytes;
  } else if (operation.kind == GpuOperation::Kind::kernel) {
    counters_[&totals].estimate.add_launch(launch.shape, operation.interval.ns(), launch.sampled);
    if (const auto sample = samples_.find(operation.correlation); sample != samples_.end()) {
      sample->second.ns = operation.interval.ns();
      use_if_complete(operation.correlation);
    }
  }
  // A kernel's time leaves out the copies of its functor and of its result.
  if (call.is_copy || operation.kind != GpuOperation::Kind::copy) {
    (call.timed ? totals.ns : call.ns) += operation.interval.ns();
  }
  stop_awaiting(launch);
}

Totals& GpuCalls::add_foreign(std::uint32_t region, const GpuOperation& operation) {
  const bool is_kernel = operation.kind == GpuOperation::Kind::kernel;
  const char* copy_label = operation.kind == GpuOperation::Kind::copy ? "cudaMemcpy" : "cudaMemset";
  Totals& totals =
      *ledger_
           .entry({.kind = is_kernel ? EntryKind::foreign_kernel : EntryKind::foreign_copy,
                   .timing = Timing::traced,
                   .region = region,
                   .label = is_kernel ? operation.kernel : copy_label,
                   .space = is_kernel ? "Cuda" : operation.space,
                   .source_space = operation.source_space})
           .totals;
  ++totals.calls;
  Ledger::add_call_time(totals, operation.interval.ns());
  ledger_.add_busy(totals, operation.interval);
  if (is_kernel) {
    counters_[&totals].estimate.add_launch(0, operation.interval.ns(), false);
  } else {
    Ledger::add_copied_bytes(totals, operation.bytes);
    totals.pageable_copies += operation.pageable ? 1 : 0;
  }
  return totals;
}

void GpuCalls::complete(std::span<const GpuOperation> operations) {
  std::unordered_set<Totals*> changed;
  Launch unknown;
  for (GpuOperation operation : operations) {
    const auto found = launches_.find(operation.correlation);
    Launch& launch = found != launches_.end() ? found->second : unknown;
    // CUPTI ends a sample with a kernel of its own, which carries the number of the sampled launch.
    const bool is_cuptis =
        launch.sampled && (!launch.awaited || operation.threads != launch.threads);
    if (launch.ignored || is_cuptis) continue;
    if (operation.interval.start_ns == 0 ||
        operation.interval.end_ns < operation.interval.start_ns) {
      ++ledger_.header().lost_gpu_records;
      continue;
    }
    if (launch.call && !launch.call->uses_host_memory) operation.pageable = false;
    operation.interval = with_staging(launch, operation);
    last_operation_end_ns_ = std::max(last_operation_end_ns_, operation.interval.end_ns);
    if (launch.call) {
      add_operation(launch, operation);
      changed.insert(launch.call->totals);
    } else {
      changed.insert(&add_foreign(launch.region, operation));
    }
  }
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order)
  for (Totals* totals : changed) publish_counts(*totals);
}

}  // namespace memstrata::profile
