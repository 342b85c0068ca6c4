#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "bench/judge/json_values.hpp"
#include "bench/judge/reading.hpp"
#include "bench/profile/labels.hpp"
#include "bench/profile/profile.hpp"
#include "core/base/text.hpp"

// The profile as a file, in the form of bench's results.
namespace memstrata::profile {
namespace {

using judge::Fact;
using judge::Json;
using Members = std::initializer_list<std::pair<std::string, Json>>;

// What is unknown or empty is left out.
void add_known(Fact::Object& object, Members members) {
  for (const auto& [key, value] : members) {
    const Fact& fact = value;
    const bool is_text = std::holds_alternative<std::string>(fact.value);
    if (fact.is_null() || (is_text && fact.text().empty())) continue;
    if (std::isfinite(fact.number().value_or(0))) object.push_back({key, fact});
  }
}

// Returns the relative standard deviation of the calls' times.
Reading variation_of(const Totals& totals) {
  if (totals.timed_calls < 2 || totals.ns == 0) return {};
  const auto calls = static_cast<double>(totals.timed_calls);
  const double mean = static_cast<double>(totals.ns) / calls;
  return std::sqrt(std::max(totals.squared_ns - calls * mean * mean, 0.0) / (calls - 1)) / mean;
}

class RowWriter {
 public:
  explicit RowWriter(const Profile& profile) : profile_(profile) {}

  std::vector<std::string> lines() {
    add_known(begin("Program", {}, 1, profile_.seconds),
              {{"part", "host"}, {"idle_seconds", profile_.idle_seconds}});
    for (const Row& row : profile_.kernels) add_kernel(row);
    for (const Row& row : profile_.copies) add_copy(row);
    for (const Allocations& space : profile_.allocations) {
      add_known(begin("Memory", {{"space", space.space}}, 1, {}),
                {{"part", "host"},
                 {"peak_bytes", space.peak_bytes},
                 {"allocations", space.count},
                 {"largest_bytes", space.largest_bytes},
                 {"largest_label", space.largest_label}});
    }
    std::vector<std::string> texts;
    texts.reserve(rows_.size());
    for (const Fact::Object& row : rows_) texts.push_back(Fact{row}.to_json());
    return texts;
  }

 private:
  // A row without seconds is compared by its peak of bytes.
  Fact::Object& begin(const std::string& family, Members settings, std::uint64_t calls,
                      Reading seconds) {
    Fact::Object axes;
    add_known(axes, settings);
    std::string name = family;
    for (const auto& [axis, value] : axes) name += fmt::format("/{}:{}", axis, value.text());
    // Different labels can read alike, and a reader would take rows of one name for repetitions.
    if (const int earlier = uses_[name]++; earlier > 0) {
      axes.push_back({"twin", Json(earlier + 1)});
      name += fmt::format("/twin:{}", earlier + 1);
    }
    const double nanoseconds = 1e9 * seconds.value_or(0) / static_cast<double>(calls);
    add_known(rows_.emplace_back(), {{"name", name},
                                     {"run_name", name},
                                     {"run_type", "iteration"},
                                     {"family", family},
                                     {"axes", Fact{axes}},
                                     {"iterations", calls},
                                     {"real_time", nanoseconds},
                                     {"cpu_time", nanoseconds},
                                     {"time_unit", "ns"},
                                     {"figure", seconds ? "seconds" : "peak_bytes"},
                                     {"figure_unit", seconds ? "s" : "MB"},
                                     {"figure_scale", seconds ? 1 : 1e-6},
                                     {"figure_better", "lower"},
                                     {"profiled", 1},
                                     {"seconds", seconds}});
    return rows_.back();
  }

  Fact::Object& begin(const std::string& family, const Row& row) {
    const Totals& totals = row.totals;
    const std::uint64_t timed_calls = std::max<std::uint64_t>(totals.timed_calls, 1);
    const bool is_gpu = row.timing != Timing::host;
    const char* part = is_gpu ? "gpu_memory" : "socket_memory";
    if (row.bottleneck != "dram") part = row.bottleneck == "link" ? "link" : "cores";
    const char* const gpu_timing = row.timing == Timing::traced ? "traced" : "fenced";
    Fact::Object& object = begin(
        family,
        {{"regions", row.regions}, {"label", row.label}, {"kind", row.kind}, {"space", row.space}},
        timed_calls, row.seconds);
    add_known(object, {{"free_axes", judge::object_of({{"space", "choice"}})},
                       {"part", part},
                       {"timing", is_gpu ? gpu_timing : "host"},
                       {"calls", totals.calls},
                       {"seconds_per_pass", row.seconds / static_cast<double>(timed_calls)},
                       {"call_cv", variation_of(totals)},
                       {"run_fraction", row.seconds / profile_.seconds},
                       {"gap_seconds", 1e-9 * static_cast<double>(totals.gap_ns)},
                       {"bytes_per_second", row.declared_rate},
                       {"bottleneck", row.bottleneck},
                       {"limit_fraction", row.limit_fraction},
                       {"limit_level", row.level_limit ? row.level : ""},
                       {"level_bytes_per_second", row.level_rate},
                       {"limit_bytes_per_second", row.level_limit},
                       {"saving_seconds", row.saving_seconds},
                       {"remarks", row.remarks()}});
    return object;
  }

  void add_kernel(const Row& row) {
    const Reading all_of_l2 =
        row.l2_rate ? Reading(row.totals.counts.l2_bytes / row.seconds) : std::nullopt;
    add_known(begin("Kernel", row),
              {{"samples", row.totals.samples},
               {"dram_bytes_per_second", row.dram_rate},
               {"l2_bytes_per_second", row.l2_rate},
               {"l2_total_bytes_per_second", all_of_l2},
               {"flops_per_second", row.flops_rate},
               {"fp64_instructions_per_second", row.fp64_instruction_rate},
               {"traffic_ratio", row.waste > 0 ? Reading(row.waste) : std::nullopt},
               {"launch_bound", static_cast<int>(row.is_launch_bound)}});
  }

  void add_copy(const Row& row) {
    add_known(begin("Copy", row), {{"bytes", row.totals.copied_bytes},
                                   {"needless", static_cast<int>(row.is_needless)},
                                   {"pageable", static_cast<int>(row.is_pageable)},
                                   {"many_and_small", static_cast<int>(row.is_many_and_small)}});
  }

  const Profile& profile_;
  std::vector<Fact::Object> rows_;
  std::map<std::string, int> uses_;
};

Fact::Object context_of(const Profile& profile, const Command& command, const Ending& ending) {
  Command words(command.size());
  std::ranges::transform(command, words.begin(), safe_text);
  Fact::List limits;
  for (const judge::Limits& space : profile.limits) limits.push_back(judge::to_fact(space));
  const bool has_threads = !profile.limits.empty() && !profile.limits.front().is_gpu;
  const bool knows_ranks = profile.job.rank && profile.job.ranks > 0;
  Fact::Object context;
  add_known(
      context,
      {{"memstrata_format", judge::newest_format},
       {"profiled", true},
       {"memstrata_version", MEMSTRATA_PROFILE_VERSION},
       {"date", date_now()},
       {"host_name", profile.host},
       {"executable", profile.program},
       {"command_line", words},
       {"backend", profile.backend},
       {"device_name", profile.device_name.empty() ? "an unknown device" : profile.device_name},
       {"threads", has_threads ? Json(profile.limits.front().threads) : Json(Fact())},
       {"rank", profile.job.rank},
       {"rank_count", knows_ranks ? Json(profile.job.ranks) : Json(Fact())},
       {"complete", profile.finalized && ending.signal == 0},
       {ending.signal == 0 ? "exit_code" : "signal",
        ending.signal == 0 ? ending.exit_code : ending.signal},
       {"limits", Fact{limits}},
       {"caveats", profile.caveats},
       {"findings", profile.findings}});
  return context;
}

}  // namespace

std::string to_json(const Profile& profile, const Command& command, const Ending& ending) {
  std::string text = "{\n  \"context\": {";
  for (const auto& [key, value] : context_of(profile, command, ending)) {
    text += fmt::format("\n    \"{}\": {},", key, value.to_json());
  }
  text.pop_back();
  text += "\n  },\n  \"benchmarks\": [";
  for (const std::string& row : RowWriter(profile).lines()) text += "\n    " + row + ',';
  text.pop_back();
  return text + "\n  ]\n}\n";
}

FileKind profile_kind() {
  return {"a profile of bench-profile", [](std::string_view start) {
            std::string text(start);
            std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
            return text.find(R"({"context":{"memstrata_format":1,"profiled":true)") <= 3;
          }};
}

}  // namespace memstrata::profile
