#include "bench/measure/outcome.hpp"

#include <fmt/format.h>

namespace memstrata {

std::string name_rank(const std::vector<Rank>& rank_list, std::size_t rank) {
  const Rank& named = rank_list.at(rank);
  const std::string& device = named.device_uuid.empty() ? named.device_name : named.device_uuid;
  return (rank_list.size() > 1 ? fmt::format("rank {} on ", rank) : "") + named.host +
         (device.empty() ? "" : " (" + device + ")");
}

const char* status_name(Status status) {
  constexpr std::array names = {"passed", "failed", "skipped", "silent"};
  return names.at(static_cast<std::size_t>(status));
}

}  // namespace memstrata
