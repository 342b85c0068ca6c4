#include "bench/measure/mpi/merge.hpp"
#include "bench/measure/error_counts.hpp"
#include "core/base/statistics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace memstrata {
namespace {

std::vector<double> present(const RankValues& values) {
  std::vector<double> found;
  for (const auto& value : values) {
    if (value) found.push_back(*value);
  }
  return found;
}

void find_outliers(Spread& spread, double tolerance) {
  const std::vector<double> values = present(spread.values);
  if (values.empty()) return;
  const double middle = median(values);
  for (std::size_t rank = 0; rank < spread.values.size(); ++rank) {
    if (std::abs(spread.values[rank].value_or(middle) - middle) > tolerance * middle) {
      spread.outliers.push_back(rank);
    }
  }
}

double merge_counter(const std::string& name, const std::vector<double>& values) {
  const bool is_flag = std::ranges::count(judge::known_flags, name, &judge::Flag::counter) > 0;
  // A median would hide the errors of one rank.
  if (std::ranges::count(error_counters, name) > 0) return std::ranges::max(values);
  if (!is_flag && !is_mask(name)) return median(values);
  std::uint64_t bits = 0;
  for (const double value : values) bits |= static_cast<std::uint64_t>(value);
  return static_cast<double>(bits);
}

}  // namespace

Outcome merge_ranks(const std::vector<Outcome>& ranks, const std::string& figure, double tolerance,
                    std::shared_ptr<const std::vector<Rank>> rank_list) {
  Outcome merged;
  Spread spread{.rank_list = std::move(rank_list)};
  std::map<std::string, std::vector<double>> counters;
  std::vector<double> seconds;
  std::size_t failures = 0;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const Outcome& outcome = ranks[rank];
    spread.values.emplace_back();
    if (outcome.status == Status::passed) {
      seconds.push_back(outcome.seconds);
      if (merged.message.empty() && !outcome.message.empty()) {
        merged.message = name_rank(*spread.rank_list, rank) + ": " + outcome.message;
      }
      for (const auto& [name, value] : outcome.counters) counters[name].push_back(value);
      if (outcome.counters.contains(figure)) spread.values.back() = outcome.counters.at(figure);
      for (const auto& cause : rank_causes) {
        const auto found = outcome.counters.find(cause.first);
        if (found == outcome.counters.end()) continue;
        spread.causes.try_emplace(cause.first, ranks.size()).first->second[rank] = found->second;
      }
      continue;
    }
    spread.problems.push_back({rank, outcome.status, outcome.message, outcome.skip_cause});
    if (outcome.status != Status::skipped && failures++ == 0) {
      merged.status = Status::failed;
      merged.counters = outcome.counters;
      merged.details = outcome.details;
      merged.message = name_rank(*spread.rank_list, rank) + ": " + outcome.message;
    }
  }
  if (failures > 1) merged.message += fmt::format("; and {} more ranks", failures - 1);
  if (failures == 0 && seconds.empty()) {
    merged = {.status = Status::skipped,
              .message = ranks.front().message,
              .skip_cause = ranks.front().skip_cause};
  }

  if (!seconds.empty()) merged.seconds = median(seconds);
  if (failures == 0) {
    for (const auto& [name, values] : counters) merged.counters[name] = merge_counter(name, values);
  }
  if (const std::vector<double> values = present(spread.values); !values.empty()) {
    merged.counters["rank_min"] = *std::min_element(values.begin(), values.end());
    merged.counters["rank_median"] = median(values);
    merged.counters["rank_max"] = *std::max_element(values.begin(), values.end());
    if (figure.ends_with("_per_second")) {
      merged.counters["rank_total"] = std::accumulate(values.begin(), values.end(), 0.0);
    }
  }
  find_outliers(spread, tolerance);
  merged.spread = std::move(spread);
  return merged;
}

Spread spread_over(const std::vector<Spread>& repetitions, bool medians, double tolerance) {
  Spread spread = repetitions.back();
  spread.outliers.clear();
  // `of` gives a repetition's values, or null.
  const auto fold = [&](RankValues& folded, const std::string& name, const auto& of) {
    for (std::size_t rank = 0; rank < folded.size(); ++rank) {
      std::vector<double> own;
      for (const Spread& repetition : repetitions) {
        const RankValues* values = of(repetition);
        if (values == nullptr) continue;
        if (const auto& value = (*values)[rank]) own.push_back(*value);
      }
      if (own.size() < repetitions.size()) continue;
      folded[rank] = medians || is_mask(name) ? merge_counter(name, own) : mean(own);
    }
  };
  fold(spread.values, "", [](const Spread& repetition) { return &repetition.values; });
  for (auto& cause : spread.causes) {
    fold(cause.second, cause.first, [&cause](const Spread& repetition) {
      const auto found = repetition.causes.find(cause.first);
      return found == repetition.causes.end() ? nullptr : &found->second;
    });
  }
  find_outliers(spread, tolerance);
  return spread;
}

Machine share_of(Machine machine, int ranks_on_host, int ranks_on_gpu) {
  const auto divide = [&](Device& device) {
    const int users = device.is_gpu ? ranks_on_gpu : ranks_on_host;
    device.free_bytes /= users;
    if (users > 1) device.no_energy_meter = "several ranks share this device's energy meter";
  };
  divide(machine.host);
  divide(machine.device);
  if (machine.gpu) divide(*machine.gpu);
  return machine;
}

std::string sharing_warnings(const std::vector<Rank>& rank_list) {
  std::map<std::string, std::vector<std::size_t>> users;
  for (std::size_t rank = 0; rank < rank_list.size(); ++rank) {
    if (!rank_list[rank].device_uuid.empty()) users[rank_list[rank].device_uuid].push_back(rank);
  }
  std::string text;
  for (const auto& [uuid, ranks] : users) {
    if (ranks.size() == 1) continue;
    text += fmt::format("bench: warning: ranks {} share {} on {}, so each gets a part of it\n",
                        fmt::join(ranks, ", "), uuid, rank_list[ranks.front()].host);
  }
  return text;
}

}  // namespace memstrata
