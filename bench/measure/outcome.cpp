#include "bench/measure/outcome.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace memstrata {

std::string name_rank(const std::vector<Rank>& rank_list, std::size_t rank) {
  const Rank& one = rank_list.at(rank);
  const std::string& device = one.device_uuid.empty() ? one.device_name : one.device_uuid;
  return (rank_list.size() > 1 ? fmt::format("rank {} on ", rank) : "") + one.host +
         (device.empty() ? "" : " (" + device + ")");
}

const char* status_name(Status status) {
  constexpr std::array names = {"passed", "failed", "skipped", "silent"};
  return names.at(static_cast<std::size_t>(status));
}

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  if (values.size() % 2 == 1) return *middle;
  return (*middle + *std::max_element(values.begin(), middle)) / 2;
}

}  // namespace memstrata
