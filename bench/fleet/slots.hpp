#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "bench/fleet/attendance.hpp"
#include "bench/fleet/track.hpp"

// Knows the slots whose links are slower by design, such as one of x8 in every host.
namespace memstrata::fleet {

using PointsBySlot = std::map<int, std::vector<const Track::Point*>>;

// Returns each device's last reading of the case, unless that failed or the device was replaced.
PointsBySlot last_readings_by_slot(const Track& track, const Fleet& fleet,
                                   const Attendance& attendance);

// Returns the usual loss of each slot that is more than `tolerated` behind the best slot in nine of
// ten hosts, and in at least three.
std::map<int, double> losses_of_slots(const PointsBySlot& slots, const Attendance& attendance,
                                      double tolerated);

// What one suite shows of a slot also holds for the cases of another, which few hosts may have run.
class SlowSlots {
 public:
  void learn(const Kind& kind, const Track& track, const Fleet& fleet,
             const Attendance& attendance);
  void learn(const Kind& kind, const judge::Run& baseline);

  // Returns the loss that the slot explains, or 0. One that is not known may be the slowest.
  double loss_of(const Kind& kind, judge::Part part, int slot) const;

 private:
  void add(const Kind& kind, judge::Part part, int slot, double loss);

  // The texts are the GPU's model and the host's CPU.
  std::map<std::tuple<std::string, std::string, judge::Part>, std::map<int, double>> losses_;
};

}  // namespace memstrata::fleet
