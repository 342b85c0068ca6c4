#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bench/fleet/fleet.hpp"

namespace memstrata::fleet {

struct Silence {
  std::string host;
  std::string device;  // It is empty if the whole host is silent.
  double since = 0;
};

// Tells which devices still report, and which have been replaced.
class Attendance {
 public:
  // The fleet must have a file, and outlive this.
  explicit Attendance(const Fleet& fleet);

  const std::string& host_of(std::size_t device) const { return devices_[device].host; }
  // The device must have a visit.
  double last_run(std::size_t device) const { return times_[device].back(); }
  const std::set<std::size_t>& replaced() const { return replaced_; }

  // Returns whether what the device showed at that time still counts.
  bool is_current(std::size_t device, double time) const {
    return !replaced_.contains(device) && !is_long_before(time, last_run(device));
  }

  // Returns how many of the device's last runs in a row ended early. A job of several hosts is not
  // counted, since any of them could have held it up.
  std::size_t early_ends(std::size_t device) const { return early_ends_[device].size(); }

  // Returns the hosts whose clocks run ahead. If most do, it is this machine's that is wrong.
  std::vector<std::string> hosts_ahead() const;

  // Without `days`, the limit follows the usual interval between runs. The longest silent is first.
  std::vector<Silence> silent(std::optional<double> days) const;

 private:
  using DevicesByHost = std::map<std::string, std::vector<std::size_t>>;

  void find_early_ends(const std::vector<Visit>& visits);
  void find_superseded(const std::vector<const Visit*>& latest_of_host);
  void find_surplus(const DevicesByHost& gpus_of_model);
  double present_time() const;

  const std::vector<Device>& devices_;
  const std::map<std::string, double>& last_reports_;
  std::vector<std::vector<double>> times_;    // It has the rising times of each device's runs.
  std::vector<std::set<double>> early_ends_;  // It has the times of those runs.
  DevicesByHost by_host_;
  std::set<std::size_t> replaced_;
};

}  // namespace memstrata::fleet
