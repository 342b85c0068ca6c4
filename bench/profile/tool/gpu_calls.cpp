#include "bench/profile/tool/gpu_calls.hpp"

#include <bit>
#include <unordered_set>
#include <utility>

namespace memstrata::profile {
namespace {

// Grids that agree in their three leading bits, and so to within a quarter, have one shape.
std::uint64_t shape_of(const GpuLaunch& launch) {
  const int dropped_bits = std::max(0, 61 - std::countl_zero(launch.threads));
  const std::uint64_t size = dropped_bits * 8ULL + (launch.threads >> dropped_bits);
  return launch.function * 512 + size;
}

}  // namespace

void GpuCalls::remember(std::uint32_t correlation, Launch launch) {
  const bool awaited = launch.awaited;
  // One call of the CUDA runtime may make several calls of the driver, which share its number.
  const auto [place, is_new] = launches_.try_emplace(correlation, std::move(launch));
  if (!is_new) return;
  if (awaited) ++place->second.call->awaited_launches;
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
  const std::uint64_t shape = shape_of(launch);
  remember(launch.correlation, {call, region, shape, call != nullptr});
  if (!call || call->is_copy || !launch.may_sample) return false;
  auto& schedules = counters_[call->totals].schedules;
  if (schedules.size() == max_shapes && !schedules.contains(shape)) return false;
  return sampler_.choose(schedules[shape], now_ns);
}

void GpuCalls::sampled(std::uint32_t correlation, Interval during,
                       const std::optional<Sample>& sample) {
  Launch& launch = launches_.at(correlation);
  Totals& totals = *launch.call->totals;
  LabelCounters& counters = counters_[&totals];
  Schedule& schedule = counters.schedules[launch.shape];
  const Interval overhead{during.start_ns,
                          during.end_ns - std::min(sample ? sample->kernel_ns : 0, during.ns())};
  ledger_.add_overhead(totals, overhead);
  if (sample) {
    counters.estimate.add_sample(launch.shape, sample->kernel_ns, sample->counts,
                                 schedule.launches == 1);
    ++totals.samples;
    add_operation(
        launch, {.kind = GpuOperation::Kind::kernel, .interval = {overhead.end_ns, during.end_ns}});
    launch.ignored = true;
    totals.counts = counters.estimate.total();
  }
  sampler_.plan_next(schedule, overhead.ns(), during.end_ns);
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

void GpuCalls::add_operation(Launch& launch, const GpuOperation& operation) {
  GpuCall& call = *launch.call;
  Totals& totals = *call.totals;
  ledger_.add_busy(totals, operation.interval);
  ++totals.gpu_operations;
  if (call.is_copy) {
    if (operation.pageable && !std::exchange(call.pageable, true)) ++totals.pageable_copies;
  } else if (operation.kind == GpuOperation::Kind::memset) {
    totals.copied_bytes += operation.bytes;
  } else if (operation.kind == GpuOperation::Kind::kernel) {
    counters_[&totals].estimate.add_launch(launch.shape, operation.interval.ns());
  }
  // A kernel's time leaves out the copies of its functor and of its result.
  if (call.is_copy || operation.kind != GpuOperation::Kind::copy) {
    (call.timed ? totals.ns : call.ns) += operation.interval.ns();
  }
  stop_awaiting(launch);
}

void GpuCalls::add_foreign(std::uint32_t region, const GpuOperation& operation) {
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
  ++totals.gpu_operations;
  Ledger::add_call_time(totals, operation.interval.ns());
  ledger_.add_busy(totals, operation.interval);
  if (is_kernel) {
    counters_[&totals].estimate.add_launch(0, operation.interval.ns());
  } else {
    Ledger::add_copied_bytes(totals, operation.bytes);
    totals.pageable_copies += operation.pageable ? 1 : 0;
  }
}

void GpuCalls::complete(std::span<const GpuOperation> operations) {
  std::unordered_set<Totals*> changed;
  Launch unknown;
  for (const GpuOperation& operation : operations) {
    const auto found = launches_.find(operation.correlation);
    Launch& launch = found != launches_.end() ? found->second : unknown;
    if (launch.ignored) continue;
    if (operation.interval.start_ns == 0 ||
        operation.interval.end_ns < operation.interval.start_ns) {
      ++ledger_.header().lost_gpu_records;
    } else if (launch.call) {
      add_operation(launch, operation);
      if (launch.call->totals->samples > 0) changed.insert(launch.call->totals);
    } else {
      add_foreign(launch.region, operation);
    }
  }
  for (Totals* totals : changed) totals->counts = counters_[totals].estimate.total();
}

}  // namespace memstrata::profile
