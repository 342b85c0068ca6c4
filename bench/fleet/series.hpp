#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "bench/judge/matching.hpp"
#include "bench/judge/run.hpp"

// Collects the readings of comparable cases, whichever GPU of a host they ran on.
namespace memstrata::fleet {

// Tells apart the comparable cases of one device, such as its copies to each of its peers.
struct Lane {
  int peer = -1;
  int memory_node = -1;

  auto operator<=>(const Lane&) const = default;
};

inline Lane lane_of(const judge::CaseResult& result) {
  const judge::AxisValue* const node = result.axis("memory_node");
  return {result.peer.value_or(-1),
          node == nullptr ? -1 : static_cast<int>(node->number().value_or(-1))};
}

inline bool is_soak(const judge::Run& run) {
  return run.context["memstrata_suite"].text() == "soak";
}

// Under MPI a copy to the next GPU can take another kind of path on each rank, and the row names
// only one of them.
inline bool has_unlike_ranks(const judge::CaseResult& result, const judge::Run& run) {
  return result.part == judge::Part::peer_link && run.used_mpi();
}

inline constexpr std::string_view soak_mark = " in a soak";

// Cases with equal keys are compared. A soak loads the whole node, so its rates are kept apart.
inline std::string series_key(const judge::CaseResult& result, const judge::Run& run) {
  std::string key =
      has_unlike_ranks(result, run) ? judge::content_key(result) : judge::comparable_key(result);
  return is_soak(run) ? key.append(soak_mark) : key;
}

struct Reading {
  static constexpr std::uint32_t no_peer = std::numeric_limits<std::uint32_t>::max();

  double value = 0;  // It is NaN for a failure.
  std::uint32_t visit = 0;
  std::uint32_t row = 0;         // It indexes Series::rows.
  std::uint32_t peer = no_peer;  // This is the device at the other end of a copy between GPUs.
  float waited = 0;  // It is the share that other work took, or 0 if that was too little to matter.
  std::uint32_t throttle_reasons = 0;
};

// Every reading of one case in one group.
struct Series {
  std::string key;
  bool by_slot = false;  // Only devices in the same place on their hosts are comparable.
  // For each name that the case has, such as that on GPU 3, this is the first result that was read.
  std::vector<judge::CaseResult> rows;
  std::deque<Reading> readings;
  std::map<std::pair<std::uint32_t, Lane>, std::string> errors;  // The number is the visit.

  // Adds a row if there is none of this name.
  std::uint32_t row_of(const judge::CaseResult& result) {
    const auto [entry, is_new] = row_index.try_emplace({result.name, lane_of(result)}, rows.size());
    if (is_new) rows.push_back(result);
    return entry->second;
  }

  std::map<std::pair<std::string, Lane>, std::uint32_t> row_index;
};

}  // namespace memstrata::fleet
