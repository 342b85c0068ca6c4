#pragma once

#include <limits>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "bench/fleet/attendance.hpp"

// Tells check_health what a run cannot know: what its peers have, and what its GPUs read before.
namespace memstrata::fleet {

// Hosts with the same GPU model and CPU should have the same equipment, however they are run.
using HostModel = std::pair<std::string_view, std::string_view>;

inline HostModel model_of(const Kind& kind) { return {kind.model, kind.host_cpu}; }

struct HostFindings {
  std::vector<judge::HealthFinding> all;
  std::vector<judge::HealthFinding> without_baseline;  // The peers alone give these.
};

class Equipment {
 public:
  // The fleet must outlive this.
  Equipment(const Fleet& fleet, const Attendance& attendance);

  // Returns the fleet's records, the earliest first.
  const std::vector<const HealthRecord*>& records() const { return records_; }

  // Returns the findings for each of the record's hosts. Call it for each of records() in turn.
  std::vector<HostFindings> check_next(const HealthRecord& record, const Baselines& baselines);

  std::size_t hosts_like(const Kind& kind) const;
  std::size_t gpu_hosts() const { return gpu_hosts_.size(); }

  // Whether the host is one of several that never had over half the usual GPUs or memory, and has
  // no baseline that says otherwise.
  bool may_be_built_so(const std::string& host, judge::Cause cause) const;

  const std::map<std::string_view, const judge::Host*>& last_hosts() const { return last_hosts_; }

  // Returns the last readings of each device that has a count of errors or a temperature.
  const std::map<std::size_t, const judge::Gpu*>& monitored_gpus() const { return monitored_gpus_; }

 private:
  struct Peers {
    std::set<std::string_view> hosts;
    std::optional<judge::Host> host;
    std::map<int, judge::Gpu> gpus;  // The key is the slot, or any_slot.
  };

  static constexpr int any_slot = std::numeric_limits<int>::min();

  void find_usual_hosts();
  void find_usual_gpus(const Attendance& attendance);
  const judge::Host* usual_host_for(const judge::Host& host) const;
  const judge::Gpu* usual_gpu_for(const judge::Gpu& gpu) const;
  void remember_counters(const HealthRecord& record);

  std::vector<const HealthRecord*> records_;
  std::map<HostModel, Peers> peers_;
  std::map<std::string_view, HostModel> models_;  // It has the last model that each host named.
  std::map<std::string_view, const judge::Host*> last_hosts_;
  std::map<std::string_view, judge::Host> largest_hosts_;  // It has the most that each ever had.
  std::map<std::size_t, const judge::Gpu*> monitored_gpus_;
  std::set<std::string_view> gpu_hosts_;
  std::set<std::string_view> with_baseline_;
  std::map<std::string_view, const judge::Gpu*> earlier_;  // The key is the UUID.
  std::vector<const judge::Gpu*> of_this_second_;  // These join earlier_ with the next later run.
  double this_second_ = 0;
};

}  // namespace memstrata::fleet
