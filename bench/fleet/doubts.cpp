// Decides which devices stay undecided, and writes the notes that say why.
#include <fmt/format.h>

#include <algorithm>

#include "bench/fleet/verdict.hpp"
#include "bench/judge/text.hpp"

namespace memstrata::fleet {
namespace {

std::string note_on(Reason reason, const Finding& example, const std::string& hosts,
                    const std::string& kind) {
  switch (reason) {
    case Reason::baseline:
      return fmt::format("Cannot tell against the baseline, as in {}: {}.", example.result->name,
                         hosts);
    case Reason::not_comparable:
      return fmt::format("Not comparable with {}: {} ({}).", example.message, hosts, kind);
    case Reason::disturbed:
      return fmt::format("Other work on their cores or GPUs disturbed them; measure again: {}.",
                         hosts);
    case Reason::cut_short:
      return fmt::format("Their last run was cut short: {}.", hosts);
    case Reason::lacking:
      return fmt::format("Without a case that most of their group has, such as {}: {}.",
                         example.result->name, hosts);
    case Reason::unconfirmed:
      return fmt::format(
          "Slow in so few readings that it could be an outlier, as in {}; measure again: {}.",
          example.result->name, hosts);
    case Reason::other_release:
      return fmt::format("Slower, as in {}, but with another release of memstrata: {}.",
                         example.result->name, hosts);
    case Reason::other_setup:
      if (example.point == nullptr)
        return fmt::format("Not run as the others are ({}): {}.", example.message, hosts);
      return fmt::format("Slower than a larger group of their model, as in {}: {} ({}).",
                         example.result->name, hosts, kind);
    case Reason::recorded:
      return fmt::format("Cannot tell from what their files record ({}): {}.", example.message,
                         hosts);
    case Reason::not_judged:
      break;
  }
  return fmt::format(
      "Not judged, for want of {} comparable devices, {} runs or a baseline: {} ({}).", least_peers,
      least_runs, hosts, kind);
}

// When each device was last judged. The sockets of a GPU node are named after the job's CPUs, so
// any of a host stand for all.
class LastTimes {
 public:
  explicit LastTimes(const Fleet& fleet) : fleet_(fleet) {}

  void add(std::size_t device, const Kind& kind, double time) {
    double& last = times_.try_emplace(key_of(device, kind), time).first->second;
    last = std::max(last, time);
  }

  bool has_since(std::size_t device, const Kind& kind, double time) const {
    const auto last = times_.find(key_of(device, kind));
    return last != times_.end() && last->second >= time;
  }

 private:
  std::size_t key_of(std::size_t device, const Kind& kind) const {
    return kind.beside_gpu ? fleet_.whole(fleet_.devices[device].host) : device;
  }

  const Fleet& fleet_;
  std::map<std::size_t, double> times_;
};

}  // namespace

// A device can run in several groups, as in weekly jobs and in an epilog. A run that could not be
// judged, or not against the baseline, leaves a doubt unless a later one in another group could be.
void doubt_the_unjudged(std::vector<Examination>& examinations, const Fleet& fleet) {
  LastTimes judged(fleet);
  LastTimes checked(fleet);
  for (const Examination& examination : examinations) {
    const Group& group = examination.group;
    for (const std::size_t device : examination.judged)
      judged.add(device, group.kind, group.latest.at(device).time);
    for (const auto& [device, time] : examination.checked) checked.add(device, group.kind, time);
    // As in bench --expect, an older baseline is enough for the cases that it has.
    for (const auto& [device, time] : group.beyond_baseline) {
      judged.add(device, group.kind, time);
      checked.add(device, group.kind, time);
    }
  }
  for (Examination& examination : examinations) {
    const Group& group = examination.group;
    std::set<std::size_t> explained;
    for (const Doubt& doubt : examination.doubts) explained.insert(doubt.about.device);
    for (const std::size_t device : examination.present) {
      Finding about{.device = device, .time = group.latest.at(device).time};
      const auto obstacle = group.baseline_obstacles.find(device);
      if (obstacle != group.baseline_obstacles.end() &&
          !checked.has_since(device, group.kind, obstacle->second.first)) {
        about.message = obstacle->second.second;
        examination.doubt(Reason::not_comparable, about);
      } else if (!explained.contains(device) && !judged.has_since(device, group.kind, about.time)) {
        examination.doubt(Reason::not_judged, about);
      }
    }
  }
}

void add_doubts(std::vector<Doubt> doubts, Verdict& verdict) {
  std::set<const Device*> accused;
  for (const Suspect& suspect : verdict.suspects) accused.insert(suspect.device);
  // A way of running that a host has long given up must not keep the fleet from passing.
  std::erase_if(doubts, [&](const Doubt& doubt) {
    const Device& device = verdict.device(doubt.about.device);
    return accused.contains(&device) ||
           is_long_before(doubt.about.time, verdict.fleet->last_reports.at(device.host));
  });
  std::map<std::pair<Kind, Reason>, std::pair<const Finding*, std::set<std::string>>> alike;
  for (const Doubt& doubt : doubts) {
    auto& [example, hosts] = alike[{*doubt.kind, doubt.reason}];
    if (example == nullptr || doubt.about.loss > example->loss) example = &doubt.about;
    hosts.insert(verdict.device(doubt.about.device).host);
  }
  for (const auto& [key, entry] : alike) {
    const auto& [example, hosts] = entry;
    const std::string names = judge::first_few({hosts.begin(), hosts.end()}, most_names);
    std::string note = note_on(key.second, *example, names, key.first.describe());
    // A host's GPUs and its sockets are in two groups, and can have the same note.
    if (std::ranges::count(verdict.notes, note) == 0) verdict.notes.push_back(std::move(note));
  }
  std::ranges::stable_sort(doubts, std::greater(),
                           [](const Doubt& doubt) { return doubt.about.loss; });
  verdict.doubts = std::move(doubts);
}

}  // namespace memstrata::fleet
