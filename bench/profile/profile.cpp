#include "bench/profile/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "bench/judge/text.hpp"
#include "bench/profile/labels.hpp"
#include "core/base/text.hpp"

namespace memstrata::profile {
namespace {

using judge::Limits;

// Fewer calls cost too little for their launches to matter.
constexpr std::uint64_t many_calls = 100;
// Sectors, write-backs and halos add some traffic to a sound kernel, but do not double it.
constexpr double least_waste = 2;
// Kokkos copies so many bytes to a GPU for each View that it allocates there.
constexpr std::uint64_t view_header_bytes = 128;

double to_seconds(std::uint64_t nanoseconds) { return 1e-9 * static_cast<double>(nanoseconds); }
double ratio(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

// Calls without a declaration are taken to be like those with one.
Reading rate_of_sum(double sum, std::uint64_t calls, const Row& row) {
  if (calls == 0 || row.seconds <= 0) return {};
  const double rate = sum * ratio(row.totals.timed_calls, calls) / row.seconds;
  return rate > 0 && rate < 1e30 ? Reading(rate) : std::nullopt;
}

Row row_of(const Entry& entry) {
  std::vector<std::string> regions;
  regions.reserve(entry.regions.size());
  for (const std::string& region : entry.regions) regions.push_back(safe_text(region));
  return {.regions = judge::joined(regions, "/"),
          .label = entry.overflow ? "(all further labels)" : readable_label(entry.label),
          .space = safe_text(entry.space),
          .timing = entry.timing,
          .totals = entry.totals,
          .seconds = to_seconds(entry.totals.ns)};
}

// Makes this the row's level, if the row is nearer to its limit than to the level's before.
void consider_level(Row& row, const std::string& level, double rate, Reading limit) {
  const Reading fraction = limit ? Reading(rate / *limit) : std::nullopt;
  if (row.level_rate && fraction <= row.limit_fraction) return;
  row.level = level;
  row.level_rate = rate;
  row.level_limit = limit;
  row.limit_fraction = fraction;
  if (limit) row.bottleneck = level;
}

// Returns the share of the limit of arithmetic that the kernel reaches, or 0 if that is unknown.
double arithmetic_fraction(const Row& row, const Limits& limits) {
  double fraction = limits.arithmetic_fraction(row.flops_rate.value_or(0));
  // The limit counts two flops for each instruction.
  if (row.fp64_instruction_rate && limits.double_flops) {
    fraction = std::max(fraction, 2 * *row.fp64_instruction_rate / *limits.double_flops);
  }
  return fraction;
}

// Returns the level that a row's bytes come from, where no counter tells. The rest of the program
// may evict them between calls, so it is the level that holds all of its Views, unless the rate
// shows a faster one that can hold a call's bytes.
std::string likely_level(const Row& row, double rate, const SpaceLimits& own) {
  const Limits& limits = own.limits;
  const double bytes = rate * row.seconds * ratio(1, row.totals.timed_calls);
  std::string fastest = limits.level_holding(bytes);
  const std::string slowest = limits.level_holding(std::max(bytes, own.view_bytes));
  auto level =
      std::ranges::find(limits.levels.rbegin(), limits.levels.rend(), slowest, &judge::Level::name);
  for (; level != limits.levels.rend() && level->name != fastest; ++level) {
    const Reading limit = level->bytes_per_second;
    if (!limit || rate <= far_beyond_limit * *limit) return level->name;
  }
  return fastest;
}

void compare_kernel(Row& row, const SpaceLimits& own) {
  const Limits& limits = own.limits;
  const std::string home = likely_level(row, row.declared_rate.value_or(0), own);
  if (row.dram_rate && row.l2_rate) {
    consider_level(row, "dram", *row.dram_rate, limits.rate_of("dram"));
    consider_level(row, "l2", *row.l2_rate, limits.rate_of("l2"));
  } else if (row.declared_rate) {
    consider_level(row, home, *row.declared_rate, limits.rate_of(home));
  }
  if (!row.limit_fraction) return;

  // The counters include bytes that the kernel did not need, and only a declaration shows those.
  double needed = *row.limit_fraction;
  if (row.declared_rate && row.level_rate >= least_waste * *row.declared_rate &&
      !row.is_launch_bound) {
    row.waste = *row.level_rate / *row.declared_rate;
    needed = std::min(needed, *row.declared_rate / limits.rate_of(home).value_or(*row.level_limit));
  }
  const double arithmetic = arithmetic_fraction(row, limits);
  if (arithmetic > row.limit_fraction) {
    row.bottleneck = "arithmetic";
    row.limit_fraction = arithmetic;
  }
  row.saving_seconds = row.seconds * std::max(1 - std::max(needed, arithmetic), 0.0);
}

std::string why_no_bytes(const Row& row, const RecordHeader& header) {
  if (row.seconds <= 0) return "no call of it was timed";
  const std::string undeclared =
      row.is_of_view() ? ", and Kokkos declares none for a View" : ", and none are declared";
  if (row.timing == Timing::host) return "the host has no counters" + undeclared;
  std::string reason = safe_text(header.no_counters_reason.data());
  if (reason.empty()) reason = safe_text(header.no_tracing_reason.data());
  if (reason.empty()) {
    reason = header.finalized != 0 ? "no launch was sampled" : "the program ended too early";
  }
  return reason + undeclared;
}

Row kernel_row(const Entry& entry, const RecordHeader& header, const SpaceLimits& own) {
  static const std::map<EntryKind, const char*> kinds = {{EntryKind::parallel_for, "for"},
                                                         {EntryKind::parallel_reduce, "reduce"},
                                                         {EntryKind::parallel_scan, "scan"},
                                                         {EntryKind::foreign_kernel, "native"}};
  Row row = row_of(entry);
  const Totals& totals = entry.totals;
  row.kind = kinds.at(entry.kind);
  row.space = own.limits.space;
  row.declared_rate = rate_of_sum(totals.declared_bytes, totals.calls_with_bytes, row);
  row.flops_rate = rate_of_sum(totals.declared_flops, totals.calls_with_flops, row);
  if (totals.samples > 0 && row.seconds > 0) {
    row.dram_rate = (totals.counts.dram_read_bytes + totals.counts.dram_write_bytes) / row.seconds;
    row.l2_rate = totals.counts.l2_requested_bytes / row.seconds;
    row.is_estimate = 5 * totals.extrapolated_ns > totals.ns;
    row.fp64_instruction_rate = totals.counts.fp64_instructions / row.seconds;
  } else if (!row.declared_rate) {
    // Kokkos fills a new View with a memset, whose bytes the trace gives.
    row.declared_rate = rate_of_sum(static_cast<double>(totals.copied_bytes), totals.calls, row);
  }
  // A loop on one thread is not launched.
  row.is_launch_bound = own.limits.threads != 1 && totals.timed_calls >= many_calls &&
                        totals.ns < short_call_ns * totals.timed_calls;
  compare_kernel(row, own);
  if (!row.level_rate) {
    row.unknown = "its bytes are unknown: " + why_no_bytes(row, header);
  } else if (!row.limit_fraction) {
    row.unknown =
        "its limit is unknown: " +
        (own.problem.empty() ? judge::level_text(row.level) + " was not measured" : own.problem);
  }
  return row;
}

// Kokkos reports a fill as a copy from this label.
bool is_fill(const Entry& entry) {
  return entry.source_label == "Scalar" || entry.source_space.empty();
}

bool uses_gpu(const Entry& entry) {
  return is_gpu_memory(entry.space) || (!is_fill(entry) && is_gpu_memory(entry.source_space));
}

Row copy_row(const Entry& entry, const SpaceLimits& own) {
  const Limits& limits = own.limits;
  Row row = row_of(entry);
  const Totals& totals = entry.totals;
  if (entry.kind == EntryKind::deep_copy) row.label += " <- " + readable_label(entry.source_label);
  if (!is_fill(entry)) row.space += " <- " + safe_text(entry.source_space);
  if (entry.kind == EntryKind::foreign_copy &&
      totals.copied_bytes == view_header_bytes * totals.calls) {
    row.label += " (headers of new Views)";
  }
  const auto bytes = static_cast<double>(totals.copied_bytes);
  row.declared_rate = rate_of_sum(bytes, totals.calls, row);
  const bool to_gpu = is_gpu_memory(entry.space);
  const bool crosses = !is_fill(entry) && to_gpu != is_gpu_memory(entry.source_space);
  if (crosses) {
    row.kind = to_gpu ? "to_device" : "to_host";
  } else {
    row.kind = is_fill(entry) ? "fill" : "local";
  }
  if (row.declared_rate && crosses) {
    consider_level(row, "link", *row.declared_rate, to_gpu ? limits.to_device : limits.to_host);
  } else if (row.declared_rate) {
    // A copy within one memory reads and writes each byte.
    const double touches = is_fill(entry) ? 1 : 2;
    const std::string level = likely_level(row, touches * *row.declared_rate, own);
    const Reading limit = limits.rate_of(level);
    consider_level(row, level, *row.declared_rate, limit ? Reading(*limit / touches) : limit);
  }
  if (row.limit_fraction) row.saving_seconds = row.seconds * std::max(1 - *row.limit_fraction, 0.0);

  const bool is_small = bytes > 0 && 2 * totals.small_copies > totals.calls;
  row.is_many_and_small = is_small && totals.calls >= many_calls;
  // Pinning would not speed up a small copy.
  row.is_pageable = !is_small && 2 * totals.pageable_copies > totals.calls;
  row.is_needless = totals.compared_copies > 0 && totals.needless_copies == totals.compared_copies;
  if (row.is_needless) row.saving_seconds = row.seconds * (1 - ratio(1, totals.calls));
  return row;
}

void sort_by_saving(std::vector<Row>& rows) {
  std::ranges::stable_sort(rows, std::greater(), [](const Row& row) {
    return std::pair(row.saving_seconds, row.seconds);
  });
}

void add_caveats(Profile& profile, const RecordHeader& header, const MachineLimits& machine) {
  const auto add = [&profile](bool holds, const std::string& sentence) {
    if (holds) profile.caveats.push_back(sentence);
  };
  add(machine.doubtful,
      "Other work, throttling or a lack of memory disturbed the measurement of "
      "the limits, so they may be wrong.");
  add(std::ranges::count(profile.kernels, Timing::fenced, &Row::timing) > 0,
      fmt::format("GPU kernels were fenced, so their times include their launch: {}.",
                  safe_text(header.no_tracing_reason.data())));
  const auto beyond = std::ranges::find_if(profile.kernels, &Row::is_beyond_limit);
  if (beyond != profile.kernels.end()) {
    add(true,
        fmt::format("\"{}\" is far above its limit, so it reuses cached data or declares too much.",
                    shortened(beyond->title(), 60)));
  }
  for (const Row& row : profile.kernels) {
    const bool is_open = row.timing != Timing::traced && row.totals.calls > row.totals.timed_calls;
    add(is_open && !profile.finalized,
        fmt::format("The run ended in a call of \"{}\", whose time is not counted.",
                    shortened(row.title(), 60)));
  }
  add(header.lost_gpu_records > 0,
      fmt::format("The times lack {} that the trace lost.",
                  judge::counted(header.lost_gpu_records, "GPU operation")));
  add(header.bad_declarations > 0,
      fmt::format("{} could not be read, the first of which was {}.",
                  judge::counted(header.bad_declarations, "declaration"),
                  quoted_input(header.first_bad_declaration.data())));
  std::map<std::string, std::size_t> unknown;
  for (const Row& row : profile.kernels) {
    if (!row.level_rate) ++unknown[why_no_bytes(row, header)];
  }
  for (const auto& [reason, count] : unknown) {
    add(true,
        fmt::format("The bytes of {} are unknown: {}.", judge::counted(count, "kernel"), reason));
  }
}

}  // namespace

std::vector<std::string> Row::remarks() const {
  std::vector<std::string> texts;
  if (waste > 0) texts.push_back(fmt::format("moves {:.1f} times its declared bytes", waste));
  if (is_launch_bound) texts.emplace_back("launch-bound");
  if (is_estimate) texts.emplace_back("its bytes are estimated from launches of other sizes");
  if (is_needless) texts.emplace_back("needless");
  if (totals.self_copies > 0) texts.emplace_back("to itself");
  if (is_pageable) texts.emplace_back("pageable");
  if (is_many_and_small) texts.emplace_back("many and small");
  if (!unknown.empty()) texts.push_back(unknown);
  return texts;
}

Profile make_profile(const Record& record, const Job& job, const MachineLimits& machine) {
  const RecordHeader& header = record.header;
  const double seconds =
      to_seconds(header.end_ns - header.start_ns) - to_seconds(header.sampling_ns);
  Profile profile{.program = safe_text(header.program.data()),
                  .host = safe_text(header.host.data()),
                  .job = job,
                  .finalized = header.finalized != 0,
                  .seconds = std::max(seconds, to_seconds(header.busy_ns)),
                  .limits_source = safe_text(machine.source)};
  profile.idle_seconds = profile.seconds - to_seconds(header.busy_ns);

  std::map<std::string, SpaceLimits> spaces;
  std::map<std::string, double> rated_times;
  const auto add_row = [&](std::vector<Row>& rows, const SpaceLimits& own, const Row& row) {
    rows.push_back(row);
    if (row.level_rate) rated_times[own.limits.space] += row.seconds;
  };
  const auto limits_in = [&](const std::string& space) -> const SpaceLimits& {
    const auto [place, is_new] = spaces.try_emplace(safe_text(space));
    if (is_new) place->second = limits_of_space(place->first, header, job, machine);
    return place->second;
  };
  const std::string gpu_space = main_space(record, true);
  const std::string host_space = main_space(record, false);
  for (const Entry& entry : record.entries) {
    if (entry.kind == EntryKind::region || entry.totals.calls == 0) continue;
    if (is_copy(entry)) {
      const SpaceLimits& own = limits_in(uses_gpu(entry) ? gpu_space : host_space);
      add_row(profile.copies, own, copy_row(entry, own));
    } else {
      const SpaceLimits& own = limits_in(hides_its_space(entry, header) ? host_space : entry.space);
      add_row(profile.kernels, own, kernel_row(entry, header, own));
    }
  }
  sort_by_saving(profile.kernels);
  sort_by_saving(profile.copies);

  for (const auto& [space, own] : spaces) profile.limits.push_back(own.limits);
  std::ranges::stable_sort(profile.limits, std::greater(), [&](const Limits& limits) {
    return std::pair(limits.space == gpu_space, limits.space == host_space);
  });
  for (const Limits& limits : profile.limits) {
    const std::string& problem = spaces[limits.space].problem;
    const bool is_main = &limits == profile.limits.data();
    const bool matters = rated_times[limits.space] >= 0.01 * to_seconds(header.busy_ns);
    profile.lacks_host_limits |= matters && !limits.is_gpu && limits.empty();
    if (problem.empty() || !(matters || is_main)) continue;
    profile.caveats.push_back(fmt::format("{} for {}: {}.", limits.empty() ? "No limits" : "Limits",
                                          limits.space, safe_text(problem)));
  }
  if (!profile.limits.empty()) {
    const Limits& main = profile.limits.front();
    profile.backend = lower_case(main.space);
    profile.device_name =
        main.is_gpu && header.gpu[0] != 0 ? safe_text(header.gpu.data()) : main.device_name;
  }
  for (const SpaceUse& use : header.spaces) {
    if (use.name[0] == 0) continue;
    profile.allocations.push_back({safe_text(use.name.data()), use.peak_bytes, use.allocations,
                                   use.largest_bytes, safe_text(use.largest_label.data())});
  }
  add_caveats(profile, header, machine);
  profile.findings = findings_of(profile);
  return profile;
}

}  // namespace memstrata::profile
