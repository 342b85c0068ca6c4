#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "bench/judge/text.hpp"
#include "core/base/units.hpp"

namespace memstrata::judge {
namespace {

using Lines = std::vector<std::pair<std::string, std::string>>;

// These change from run to run on one machine, or repeat another key.
constexpr std::array<std::string_view, 18> incidental_keys = {"advice",
                                                              "caveats",
                                                              "findings",
                                                              "limits",
                                                              "command_line",
                                                              "date",
                                                              "device_free_bytes",
                                                              "energy_trace",
                                                              "executable",
                                                              "gpu_memory_temperature_celsius",
                                                              "gpu_temperature_celsius",
                                                              "load_avg",
                                                              "measured_again",
                                                              "misses",
                                                              "memstrata_run_id",
                                                              "passed_on_retry",
                                                              "soak",
                                                              "undecided"};
constexpr std::size_t most_names = 4;

// Returns the ranks' hosts or devices, each once.
std::vector<std::string> distinct(const Run& run, std::string Rank::*member) {
  std::vector<std::string> names;
  std::unordered_set<std::string_view> seen;
  for (const Rank& rank : run.ranks) {
    if (seen.insert(rank.*member).second) names.push_back(rank.*member);
  }
  return names;
}

// Returns a short text for the values that would be too long to show.
std::optional<std::string> abridged(const Run& run, const std::string& key, const Fact& fact) {
  const std::string& recommendation = fact["recommendation"].text();
  if (key == "advice" && !recommendation.empty()) return recommendation;
  if (key == "soak") return "(time series)";
  if (!std::holds_alternative<Fact::List>(fact.value)) return std::nullopt;
  const Fact::List& list = fact.list();
  if (key == "misses" || key == "undecided" || key == "host_nodes")
    return std::to_string(list.size());
  if (list.empty()) return std::nullopt;
  if (key == "verdict") {
    const auto is_suspect = [](const Fact& part) { return part["verdict"].text() == "suspect"; };
    return counted(std::ranges::count_if(list, is_suspect), "suspect");
  }
  if (key == "other_gpus") {
    std::set<std::string> models;
    for (const Fact& gpu : list) models.insert(gpu["gpu_name"].text());
    return fmt::format("{} ({})", counted(list.size(), "GPU"),
                       first_few({models.begin(), models.end()}, most_names));
  }
  if (key == "ranks") {
    return fmt::format("{} on {} ({})", counted(list.size(), "rank"),
                       first_few(distinct(run, &Rank::host), most_names),
                       first_few(distinct(run, &Rank::device_name), most_names));
  }
  if (key != "device_caches") return std::nullopt;
  std::vector<std::string> levels;
  levels.reserve(run.caches.size());
  for (const Cache& cache : run.caches) {
    levels.push_back(
        fmt::format("L{} {} x {}", cache.level, cache.instances, format_bytes(cache.bytes)));
  }
  return joined(levels, ", ");
}

Lines context_lines(const Run& run) {
  Lines lines;
  for (const auto& [key, fact] : run.context.members()) {
    if (const auto text = abridged(run, key, fact)) {
      lines.emplace_back(key, *text);
    } else if (std::holds_alternative<Fact::Object>(fact.value)) {
      for (const auto& [part, value] : fact.members()) {
        lines.emplace_back(fmt::format("{}.{}", key, part), fact_text(part, value));
      }
    } else if (key != "caches") {  // Google Benchmark's key repeats device_caches.
      lines.emplace_back(key, fact_text(key, fact));
    }
  }
  return lines;
}

std::vector<std::string> not_in_all(const char* title, const std::vector<const Run*>& runs,
                                    std::string Rank::*member) {
  std::unordered_map<std::string, std::size_t> users;
  for (const Run* run : runs) {
    for (const std::string& name : distinct(*run, member)) ++users[name];
  }
  std::vector<std::string> row = {title};
  for (const Run* run : runs) {
    std::vector<std::string> names = distinct(*run, member);
    std::erase_if(names, [&](const std::string& name) { return users[name] == runs.size(); });
    row.push_back(names.empty() ? "(none)" : first_few(names, most_names));
  }
  return row;
}

}  // namespace

std::string fact_text(std::string_view key, const Fact& fact) {
  const auto is_text = [](const Fact& item) {
    return std::holds_alternative<std::string>(item.value);
  };
  if (is_text(fact)) return fact.text();
  if (const auto number = fact.number(); number && std::abs(*number) < 1e18) {
    if (key.ends_with("_bytes")) return format_bytes(static_cast<std::int64_t>(*number));
    if (key.ends_with("_hz")) return number_text(*number / 1e6) + " MHz";
    if (key.ends_with("_bytes_per_second")) return number_text(*number / 1e9) + " GB/s";
  }
  if (fact.list().empty() || !std::ranges::all_of(fact.list(), is_text)) return fact.to_json();
  std::vector<std::string> words;
  for (const Fact& word : fact.list()) words.push_back(word.text());
  return joined(words, " ");
}

ContextRows contexts_side_by_side(const std::vector<const Run*>& runs) {
  ContextRows rows;
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const auto& [key, text] : context_lines(*runs[run])) {
      const auto [place, is_new] = places.emplace(key, rows.size());
      if (is_new) rows.emplace_back(runs.size() + 1, "(absent)").front() = key;
      rows[place->second][run + 1] = text;
    }
  }
  return rows;
}

ContextRows context_differences(const std::vector<const Run*>& runs) {
  ContextRows rows = contexts_side_by_side(runs);
  if (std::ranges::all_of(runs, &Run::used_mpi)) {
    rows.push_back(not_in_all("hosts not in all", runs, &Rank::host));
    rows.push_back(not_in_all("devices not in all", runs, &Rank::device_name));
  }
  std::erase_if(rows, [](const std::vector<std::string>& row) {
    return std::ranges::find(incidental_keys, row.front()) != incidental_keys.end() ||
           std::equal(row.begin() + 2, row.end(), row.begin() + 1);
  });
  return rows;
}

}  // namespace memstrata::judge
