#pragma once

#include <map>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "bench/fleet/examination.hpp"

// Real noise has longer tails than normal noise, and among thousands of readings some lie far out.
// A fault also shows in the other cases of its part and in the next run, and an outlier does not.
// So where outliers are to be expected, a loss counts only if its readings together are too
// unlikely under noise with long tails.
namespace memstrata::fleet {

class OutlierScreen {
 public:
  // The examination must have its standings, and outlive this.
  explicit OutlierScreen(const Examination& examination);

  // It is false unless the point is a device's last reading. Its loss must be one against its peers
  // or its past, since only those are weighed.
  bool could_be_outlier(const Track& track, const Point& point);

 private:
  // A device's last reading of a case.
  struct Last {
    const Standing* standing;
    const Point* point;

    double loss() const { return standing->middle - point->score; }
  };

  // The outliers of the cases that have one part and metric.
  struct Outliers {
    bool are_expected = false;
    std::vector<double> sizes;
    std::size_t readings = 0;  // They were found among this many.
  };

  // What a reading is held against.
  enum class Reference { group, host, past };

  struct Level {
    double score;
    double deviation;
  };

  // The links of one host agree far better than those of different hosts.
  struct HostLevels {
    std::map<std::string_view, double> middles;
    double deviation = 0;
  };

  using PartAndMetric = std::pair<judge::Part, std::string_view>;

  static PartAndMetric part_of(const Track& track);
  std::span<const Last> readings_of(const Track& track, std::size_t device) const;
  std::optional<double> worst_other(const Track& track, const Point& point) const;
  Outliers find_outliers(PartAndMetric part) const;
  std::vector<double> lone_losses(const Standing& standing, std::size_t& readings) const;
  const HostLevels& host_levels(const Standing& standing);
  std::optional<Level> level_of(const Last& last, Reference reference, std::size_t runs);
  double chance_of(const std::vector<Last>& readings, Reference reference, std::size_t runs,
                   const Outliers& outliers);

  const Examination& examination_;
  // A copy between GPUs is listed under both. The greatest loss is first.
  std::map<std::pair<std::size_t, PartAndMetric>, std::vector<Last>> by_device_;
  std::map<PartAndMetric, Outliers> outliers_;
  std::map<const Standing*, HostLevels> host_levels_;
};

}  // namespace memstrata::fleet
