#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bench/fleet/slots.hpp"

// Declares the tests. Each adds findings, which make suspects, and doubts, which only withhold the
// pass.
namespace memstrata::fleet {

inline constexpr double default_tolerance = 0.03;

// If several tests accuse a device in one case, the report shows the test that is listed first
// here.
enum class Test { failed, baseline, group, step, drift, missing, recorded, fewer_gpus, unfinished };

using Point = Track::Point;
using DevicesAndTimes = std::set<std::pair<std::size_t, double>>;

// Returns the result, without a name or a metric, of the findings that are about no case.
const judge::CaseResult& no_case();

struct Finding {
  std::size_t device = 0;
  const judge::CaseResult* result = nullptr;
  Test test = Test::failed;
  double time = 0;
  double loss = 0;  // It is infinite for a hard fault, and 0 for any other without a measured loss.
  std::optional<double> value;
  std::optional<double> expected;
  std::optional<double> since;  // It is the first run after a step, or the last before a drift.
  std::string message;
  std::optional<judge::Part> part;        // It is set for a fault that a file records.
  std::optional<judge::Cause> cause;      // It is set for a finding of check_health.
  const Track* track = nullptr;           // It is null, like `point`, if nothing was measured.
  const Track::Point* point = nullptr;    // It is the reading that was judged.
  const Track::Point* earlier = nullptr;  // It is the last reading before a step or a drift.

  bool is_hard_fault() const { return std::isinf(loss); }

  // Returns value / expected - 1.
  std::optional<double> change() const;
};

Finding loss_in(const Track& track, const Point& point, Test test, double loss);

// Says why a device neither passes nor is a suspect.
enum class Reason {
  baseline,        // bench/judge cannot tell whether it has regressed.
  not_comparable,  // It did not run as the baseline of its model did.
  disturbed,       // Other work could explain its loss, or disturbed its last run.
  cut_short,       // Its last run ended early.
  lacking,         // It lacks a case that most of its group has.
  not_judged,      // No test could be applied to it.
  unconfirmed,     // Too few readings show its loss to tell it from an outlier.
  other_release,   // It is slower, but runs another release of memstrata than the rest.
  other_setup,     // It has other threads than the rest, or is slower than a larger group.
  recorded,        // Its own file cannot tell, or it may have been built with less.
};

struct Doubt {
  Reason reason = Reason::not_judged;
  Finding about;  // Only the device and the time are always set.
  const Kind* kind = nullptr;
};

// How comparable devices last did in one case.
struct Standing {
  // This describes the devices without a slower cluster, if there is one.
  struct Spread {
    double middle;
    double deviation;
    double limit;       // A device may be this far below the middle.
    double top_decile;  // Nine in ten of all devices have a lower score.
  };

  const Track* track = nullptr;
  std::vector<const Point*> points;  // They are in the order of the devices.
  double middle = 0;                 // It is the median score.
  double deviation = 0;              // This is the standard deviation of all scores but outliers.
  double tolerated = 0;              // A loss of this size is never a fault.
  std::optional<double> limit;  // A greater loss makes a suspect. It is absent if they are too few.
  std::optional<Spread> spread;  // It is absent if too few hosts have run the case.
  // These are no slower than their host, their slot or the devices of other releases explain.
  std::set<const Point*> explained;

  bool is_typical(const Point& point) const {
    return spread && (spread->middle - point.score <= spread->limit || explained.contains(&point));
  }
};

// What holds for the whole fleet.
struct Terms {
  const Fleet& fleet;
  const judge::Tolerances& tolerances;
  const Attendance& attendance;
  // These count the tests that are made, and so decide how far chance can reach.
  std::size_t latest_readings = 0;
  std::size_t readings = 0;
  // Some group ran with as many ranks on a host as each of these did.
  std::set<const judge::Run*> baselines_with_own_group;
  SlowSlots slow_slots;
};

// The tests of one group, and what they found.
struct Examination {
  const Group& group;
  const std::vector<Track>& tracks;  // There is one for each of the group's series.
  const Terms& terms;

  std::vector<Finding> findings;
  std::vector<Doubt> doubts;
  std::vector<Finding> common_losses;  // Nearly all of the group has suffered these.
  std::vector<Standing> standings;
  std::map<const Point*, std::size_t> standing_index;
  std::set<std::size_t> present;  // These devices are still run as this group.
  std::set<std::size_t> judged;   // On these devices a test could decide.
  DevicesAndTimes checked;        // A baseline judged these devices at these times.

  bool is_current(const Point& point) const {
    return terms.attendance.is_current(point.device, point.time);
  }
  const std::string& host_of(const Point& point) const {
    return terms.attendance.host_of(point.device);
  }
  const Visit& visit_of(const Point& point) const { return terms.fleet.visits[point.visit]; }

  // Returns null unless the point is a device's last reading of its case.
  const Standing* standing_of(const Point* point) const;
  std::size_t count_hosts(const std::vector<const Point*>& points) const;
  std::map<std::string_view, std::vector<double>> scores_by_host(const Standing& standing) const;
  double tolerated_loss(const Track& track, double fallback = default_tolerance) const;

  void accuse(Finding finding);
  void doubt(Reason reason, Finding about) {
    doubts.push_back({reason, std::move(about), &group.kind});
  }
};

// Runs the steps below on one group, in their order. The result points into all three arguments.
Examination examine(const Group& group, const std::vector<Track>& tracks, const Terms& terms);

void compare_with_peers(Examination& examination);     // See peers.cpp.
void compare_with_past(Examination& examination);      // See history.cpp.
void compare_with_baseline(Examination& examination);  // See expectations.cpp.

// A few hosts that form a group of their own must not pass merely because their devices are equally
// slow. This doubts those that are slower than a larger group of the same model.
void compare_with_larger_group(Examination& small, const Examination& large);

// What the tests that need no case have found, in the whole fleet.
struct HardwareReport {
  struct Fault {
    Finding finding;
    const Kind* kind = nullptr;
  };

  std::vector<Fault> faults;
  std::vector<Doubt> doubts;
  std::vector<std::pair<const Kind*, std::string>> common_losses;  // Each has a note.
  // These are the last readings of each device that is a GPU and has a count of errors or a
  // temperature.
  std::map<std::size_t, const judge::Gpu*> gpus;
  std::map<std::string_view, const judge::Host*> hosts;  // These are the last readings too.
};

// Returns the faults that files record and that no later run has cleared; see recorded.cpp.
HardwareReport recorded_faults(const Terms& terms, const Baselines& baselines,
                               const std::vector<Examination>& examinations);

// Adds the hosts on which fewer GPUs run cases than on most with their GPU model and CPU; see
// census.cpp.
void find_missing_gpus(const Terms& terms, const Baselines& baselines,
                       const std::vector<Silence>& silent, HardwareReport& report);

}  // namespace memstrata::fleet
