#include "bench/fleet/slots.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "core/base/statistics.hpp"

namespace memstrata::fleet {
namespace {

// A slot that is slower by this much in nearly every host is no effect of noise.
constexpr double least_loss_by_design = 0.1;

}  // namespace

PointsBySlot last_readings_by_slot(const Track& track, const Fleet& fleet,
                                   const Attendance& attendance) {
  PointsBySlot slots;
  for (const auto history : track.histories) {
    const Track::Point& last = history.back();
    if (last.failed() || attendance.replaced().contains(last.device)) continue;
    slots[fleet.visits[last.visit].slot].push_back(&last);
  }
  return slots;
}

std::map<int, double> losses_of_slots(const PointsBySlot& slots, const Attendance& attendance,
                                      double tolerated) {
  std::map<int, std::vector<double>> scores;
  double best = -std::numeric_limits<double>::infinity();
  for (const auto& [slot, points] : slots) {
    std::set<std::string_view> hosts;
    for (const Track::Point* point : points) hosts.insert(attendance.host_of(point->device));
    if (hosts.size() < least_peers) continue;
    for (const Track::Point* point : points) scores[slot].push_back(point->score);
    best = std::max(best, median(scores[slot]));
  }
  std::map<int, double> losses;
  for (const auto& [slot, own] : scores) {
    if (quantile(own, 0.9) < best - tolerated) losses[slot] = best - median(own);
  }
  return losses;
}

void SlowSlots::learn(const Kind& kind, const Track& track, const Fleet& fleet,
                      const Attendance& attendance) {
  const judge::Part part = track.result().part;
  // Such a case mixes several kinds of path, so its slots differ without being slow.
  if (!judge::is_link(part) || track.series().by_slot) return;
  const PointsBySlot slots = last_readings_by_slot(track, fleet, attendance);
  for (const auto& [slot, loss] : losses_of_slots(slots, attendance, least_loss_by_design))
    add(kind, part, slot, loss);
}

// A baseline has one reading of each link, so a loss must exceed the noise of one.
void SlowSlots::learn(const Kind& kind, const judge::Run& baseline) {
  struct Rate {
    const judge::CaseResult* result;
    int slot;
    double value;
  };
  std::map<std::string, std::vector<Rate>> comparable;
  for (const judge::CaseResult& result : baseline.cases) {
    if (!judge::is_link(result.part) || !result.is_rate()) continue;
    std::vector<Rate>& rates = comparable[series_key(result, baseline)];
    for (const judge::Rank& rank : baseline.ranks) {
      const judge::Gpu* const gpu = baseline.gpu_of(result, rank.number);
      const auto& sample = result.ranks[rank.number].sample;
      if (gpu == nullptr || !sample) continue;
      rates.push_back({&result, slot_of(*gpu, baseline), sample->median});
    }
  }
  for (auto& [key, rates] : comparable) {
    std::ranges::sort(rates, {}, &Rate::value);
    for (const auto& [result, slot, value] : rates) {
      const double loss = std::log(rates[rates.size() / 2].value / value);
      if (loss > judge::tolerated_loss(judge::default_tolerance_of(*result)))
        add(kind, result->part, slot, loss);
    }
  }
}

void SlowSlots::add(const Kind& kind, judge::Part part, int slot, double loss) {
  double& greatest = losses_[{kind.model, kind.host_cpu, part}][slot];
  greatest = std::max(greatest, loss);
}

double SlowSlots::loss_of(const Kind& kind, judge::Part part, int slot) const {
  const auto found = losses_.find({kind.model, kind.host_cpu, part});
  if (found == losses_.end()) return 0;
  double greatest = 0;
  for (const auto& [slow, loss] : found->second) {
    if (slow == slot || !is_known_slot(slot)) greatest = std::max(greatest, loss);
  }
  return greatest;
}

}  // namespace memstrata::fleet
