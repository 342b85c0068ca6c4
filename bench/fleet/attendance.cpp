#include "bench/fleet/attendance.hpp"

#include <algorithm>
#include <limits>

#include "bench/fleet/statistics.hpp"
#include "core/base/statistics.hpp"

namespace memstrata::fleet {
namespace {

// Changing a device takes at least this long.
constexpr double swap_seconds = 3600;
constexpr double never = -std::numeric_limits<double>::infinity();

// Runs on the same day, such as a retest, say nothing of the interval.
std::vector<double> intervals_between(const std::vector<double>& times) {
  std::vector<double> intervals;
  for (std::size_t i = 1; i < times.size(); ++i) {
    if (times[i] - times[i - 1] > day / 2) intervals.push_back(times[i] - times[i - 1]);
  }
  return intervals;
}

}  // namespace

Attendance::Attendance(const Fleet& fleet)
    : devices_(fleet.devices), last_reports_(fleet.last_reports), times_(fleet.devices.size()) {
  std::vector<const Visit*> latest(devices_.size());
  for (const Visit& visit : fleet.visits) {
    times_[visit.device].push_back(visit.time);
    const Visit*& last = latest[visit.device];
    if (last == nullptr || last->time <= visit.time) last = &visit;
  }
  using TwoTexts = std::pair<std::string, std::string>;
  std::map<std::tuple<std::string, std::string, bool>, std::vector<const Visit*>>
      by_host_and_backend;
  std::map<TwoTexts, DevicesByHost> gpus_by_model_and_cpu;
  for (const Visit* visit : latest) {
    if (visit == nullptr) continue;
    const Device& device = devices_[visit->device];
    std::ranges::sort(times_[visit->device]);
    by_host_[device.host].push_back(visit->device);
    by_host_and_backend[{device.host, visit->kind->backend, visit->kind->beside_gpu}].push_back(
        visit);
    if (!device.has_uuid) continue;
    DevicesByHost& gpus = gpus_by_model_and_cpu[{visit->kind->model, visit->kind->host_cpu}];
    gpus[device.host].push_back(visit->device);
  }
  for (const auto& [key, visits] : by_host_and_backend) find_superseded(visits);
  for (const auto& [key, gpus] : gpus_by_model_and_cpu) find_surplus(gpus);
  find_early_ends(fleet.visits);
}

void Attendance::find_early_ends(const std::vector<Visit>& visits) {
  std::vector<double> last_finished(devices_.size(), never);
  for (const Visit& visit : visits) {
    if (visit.complete)
      last_finished[visit.device] = std::max(last_finished[visit.device], visit.time);
  }
  early_ends_.resize(devices_.size());
  for (const Visit& visit : visits) {
    if (visit.single_host && visit.time > last_finished[visit.device]) {
      early_ends_[visit.device].insert(visit.time);
    }
  }
}

// A device was replaced if it left before another came that has stayed. One without a UUID was also
// replaced if a later job with as many ranks did not use it, or a later run named its slot's GPU.
void Attendance::find_superseded(const std::vector<const Visit*>& latest_of_host) {
  double last_arrival = never;
  std::map<int, double> last_job_by_ranks;
  for (const Visit* visit : latest_of_host) {
    const double arrival = times_[visit->device].front();
    if (visit->time - arrival > day / 2) last_arrival = std::max(last_arrival, arrival);
    double& last = last_job_by_ranks.try_emplace(visit->kind->ranks_per_host, never).first->second;
    last = std::max(last, visit->time);
  }
  for (const Visit* visit : latest_of_host) {
    const bool job_without_it = std::any_of(
        last_job_by_ranks.lower_bound(std::max(visit->kind->ranks_per_host, 2)),
        last_job_by_ranks.end(), [visit](const auto& job) { return job.second > visit->time; });
    const bool was_named = std::ranges::any_of(latest_of_host, [&](const Visit* other) {
      return devices_[other->device].has_uuid && other->slot == visit->slot &&
             other->several_gpus && can_clear(other->time, visit->time);
    });
    if (visit->time < last_arrival - swap_seconds ||
        ((job_without_it || was_named) && !devices_[visit->device].has_uuid)) {
      replaced_.insert(visit->device);
    }
  }
}

// A GPU was replaced if it left before another came, and its host now has one too many.
void Attendance::find_surplus(const DevicesByHost& gpus_of_model) {
  std::vector<std::size_t> counts;
  for (const auto& [host, gpus] : gpus_of_model) counts.push_back(gpus.size());
  std::ranges::sort(counts);
  const std::size_t usual = counts[(counts.size() - 1) / 2];
  for (const auto& [host, gpus] : gpus_of_model) {
    double last_arrival = never;
    std::set<std::pair<double, std::size_t>> by_last_run;
    for (const std::size_t gpu : gpus) {
      last_arrival = std::max(last_arrival, times_[gpu].front());
      by_last_run.emplace(last_run(gpu), gpu);
    }
    std::size_t remaining = gpus.size();
    for (const auto& [last, gpu] : by_last_run) {
      if (remaining-- <= usual || last >= last_arrival - swap_seconds) break;
      replaced_.insert(gpu);
    }
  }
}

std::vector<std::string> Attendance::hosts_ahead() const {
  std::vector<std::string> hosts;
  for (const auto& [host, time] : last_reports_) {
    if (is_ahead(time)) hosts.push_back(host);
  }
  if (2 * hosts.size() >= last_reports_.size()) hosts.clear();
  return hosts;
}

// This is not today, since the files may be old. Nor is it what a few clocks that run ahead say.
double Attendance::present_time() const {
  const bool few_are_ahead = !hosts_ahead().empty();
  double newest = never;
  for (const auto& [host, time] : last_reports_) {
    if (!few_are_ahead || !is_ahead(time)) newest = std::max(newest, time);
  }
  return newest;
}

std::vector<Silence> Attendance::silent(std::optional<double> days) const {
  std::vector<double> last_intervals;
  std::vector<double> own_interval(devices_.size());
  for (std::size_t device = 0; device < devices_.size(); ++device) {
    const std::vector<double> intervals = intervals_between(times_[device]);
    if (!intervals.empty()) last_intervals.push_back(intervals.back());
    if (intervals.size() > 1) own_interval[device] = median(intervals);
  }
  if (!days && last_intervals.empty()) return {};
  const double usual_limit =
      days ? 0 : std::clamp(1.5 * quantile(last_intervals, 0.9), 2 * day, long_ago);
  const double now = present_time();
  const auto limit_of = [&](std::size_t device) {
    return days ? *days * day : std::max(usual_limit, 1.5 * own_interval[device]);
  };
  const auto is_late = [&](std::size_t device) {
    return now - last_run(device) > limit_of(device);
  };

  std::vector<Silence> found;
  for (const auto& [host, own] : by_host_) {
    if (std::ranges::all_of(own, is_late)) {
      // A host on which CUDA cannot start reports, though none of its devices does.
      const double last_report = last_reports_.at(host);
      if (now - last_report > limit_of(own.front())) found.push_back({host, "", last_report});
      continue;
    }
    for (const std::size_t device : own) {
      if (!is_late(device) || !devices_[device].has_uuid || replaced_.contains(device)) continue;
      found.push_back({host, devices_[device].name, last_run(device)});
    }
  }
  std::ranges::stable_sort(found, {}, &Silence::since);
  return found;
}

}  // namespace memstrata::fleet
