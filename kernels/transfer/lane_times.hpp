#pragma once

#include <vector>

namespace memstrata::transfer {

// The seconds of each direction, over batches of copies, and the one time that stands for all.
class LaneTimes {
 public:
  // Returns by how much the joint time grew. The batches' own joint times would add up to less
  // wherever the directions take turns at being slow, and so give more than the sum of their rates.
  double add(const std::vector<double>& batch) {
    seconds_.resize(batch.size());
    double rates = 0;
    for (std::size_t lane = 0; lane < batch.size(); ++lane)
      rates += 1 / (seconds_[lane] += batch[lane]);
    const double before = joint_;
    joint_ = static_cast<double>(batch.size()) / rates;
    return joint_ - before;
  }

  double of_lane(std::size_t lane) const { return seconds_.at(lane); }

 private:
  std::vector<double> seconds_;
  double joint_ = 0;  // in which the sum of the directions' rates would move all their bytes
};

}  // namespace memstrata::transfer
