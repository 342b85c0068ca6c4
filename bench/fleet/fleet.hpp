#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "bench/fleet/prepared_run.hpp"

// Keeps the metrics of many runs in a few bytes each. Times are seconds since 1970, and devices and
// visits are known by their index in the Fleet.
namespace memstrata::fleet {

inline constexpr double day = 86400;
// A case that a device has not run for so long, such as one of its delivery, no longer counts.
inline constexpr double long_ago = 45 * day;
inline constexpr std::size_t least_peers = 3;
// With fewer hosts, what they have in common could be the fault of one.
inline constexpr std::size_t least_hosts_in_common = 5;

// Returns the date in UTC, as in "2026-05-18".
std::string day_of(double time);

// Whether the time is more than a day ahead of this machine's clock.
bool is_ahead(double time);

// Whether a run can clear a fault of an earlier time. One that is dated ahead may really be older.
inline bool can_clear(double time, double fault_time) {
  return time > fault_time && (!is_ahead(time) || is_ahead(fault_time));
}

// Whether a fault or a reading is too old to count, beside the last run of its device or host.
inline bool is_long_before(double time, double last) {
  return time < last - long_ago && can_clear(last, time);
}

// One device's part in one run.
struct Visit {
  std::size_t device = 0;
  double time = 0;
  const Kind* kind = nullptr;
  const Settings* settings = nullptr;
  const Release* release = nullptr;
  int slot = 0;
  bool complete = true;
  bool single_host = true;    // No other host took part in the run.
  bool several_gpus = false;  // The run had several ranks on the host, or measured several GPUs.
};

// What a device's runs last showed of one case of its baseline.
struct LastChecks {
  struct Dated {
    double time = 0;
    CaseCheck check;
  };

  std::optional<Dated> with_case;
  std::optional<Dated> without_case;
};

// What one run says of its own hardware, until the peers are known.
struct HealthRecord {
  double time = 0;
  judge::HealthEvidence evidence;        // Its hosts are named as the fleet's are.
  std::vector<std::size_t> gpu_devices;  // There is one for each of the evidence's GPUs.
  std::vector<int> gpu_slots;            // There is one for each of them too.
  std::vector<const Kind*> host_kinds;   // There is one for each of its hosts.
};

// The last entry of a file's own verdict on one part.
struct VerdictRecord {
  double time = 0;
  std::string fault;        // It is empty if the part was sound.
  std::size_t witness = 0;  // The verdict rests on this device's cases of that time.
  int slot = 0;
  const Kind* kind = nullptr;
  judge::Source source = judge::Source::comparable_parts;
};

struct VerdictTopic {
  std::size_t device = 0;
  judge::Part part = judge::Part::host;
  std::optional<int> numa_node;
  bool soak = false;
  bool undecided = false;  // An entry that cannot tell must not replace one of a suspect.

  auto operator<=>(const VerdictTopic&) const = default;
};

// The devices of one kind. Maps with a number as their key are by device.
struct Group {
  Kind kind;
  std::map<std::size_t, Visit> latest;
  std::deque<Series> series;  // They are in the order in which they were first read.
  // The text is the comparable_key of the baseline's case.
  std::map<std::tuple<std::size_t, std::string, Lane>, LastChecks> checks;
  std::map<const judge::Run*, bool> baselines;  // It tells whether each had as many ranks.
  // It has the time of the first run that the baseline could not judge, and the reason.
  std::map<std::size_t, std::pair<double, std::string>> baseline_obstacles;
  // It has the time of the last run whose baseline had no case for the device.
  std::map<std::size_t, double> beyond_baseline;
  std::set<std::string> bindings;  // Each is the list of CPUs that some process was allowed.
  double host_cpus = 0;            // This is the most that one of its hosts has, or 0 if unknown.
  std::set<std::size_t> with_other_threads;  // These devices joined it from another group.

  // Adds a series if there is none for this case and metric. `key` is the case's series_key.
  Series& series_of(const std::string& key, const judge::CaseResult& result);
  std::optional<std::size_t> find_series(const std::string& key, const judge::Metric& metric) const;

 private:
  std::map<std::pair<std::string, std::string>, std::size_t> series_index_;
};

// It points into the Baselines that its runs were prepared with.
class Fleet {
 public:
  Fleet() = default;
  Fleet(Fleet&&) = default;  // A copy's visits would point into the original.

  std::size_t files = 0;
  std::vector<std::string> left_out;  // Each says why a file or a folder could not be read.
  std::map<std::string, double> last_reports;  // It has every host.
  // A device need not have a visit: a host as a whole has none, nor has a GPU that ran no case.
  std::vector<Device> devices;
  std::vector<Visit> visits;
  std::map<Kind, Group> groups;
  std::deque<HealthRecord> health;
  std::map<VerdictTopic, VerdictRecord> verdicts;

  void add(const PreparedRun& prepared);

  // Whether all that was read is one host's one run of a suite that judges itself. Nothing is then
  // known that bench did not know, so its answer stands.
  bool is_one_judged_run() const {
    return files == 1 && last_reports.size() == 1 && judged_itself_;
  }

  // Moves a few hosts that only ever ran with other threads, as with SMT off, into the group of the
  // rest, where they can be judged.
  void join_stray_groups();

  std::set<std::string> hosts_of(const Group& group) const;

  // Returns the device that stands for the host as a whole.
  std::size_t whole(const std::string& host) const { return device_index_.at({host}); }

 private:
  // Where one member of the run that is being added is kept.
  struct Place {
    std::size_t device = 0;
    Group* group = nullptr;  // It is null, and there is no visit, if it ran no case.
    std::size_t visit = 0;
  };

  std::size_t index_of(const Device& device);
  std::vector<Place> add_visits(const PreparedRun& prepared);
  void add_health(const PreparedRun& prepared, const std::vector<Place>& places);
  void add_verdicts(const PreparedRun& prepared, const std::vector<Place>& places);
  static void add_readings(const PreparedRun& prepared, std::size_t case_index,
                           const std::vector<Place>& places);

  std::map<Device, std::size_t> device_index_;
  std::set<Kind> kinds_;
  std::set<Settings> settings_;
  std::set<Release> releases_;
  bool judged_itself_ = false;
};

}  // namespace memstrata::fleet
