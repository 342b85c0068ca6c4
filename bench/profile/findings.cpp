#include <fmt/format.h>

#include <algorithm>

#include "bench/judge/text.hpp"
#include "bench/profile/labels.hpp"
#include "bench/profile/profile.hpp"
#include "core/base/units.hpp"

// The sentences that end a profile.
namespace memstrata::profile {
namespace {

constexpr std::size_t most_findings = 4;
constexpr double least_share = 0.02;  // A smaller gain is not worth a sentence.
constexpr double least_share_of_fact = 0.001;
constexpr double near_limit = 0.8;  // Few real kernels come nearer than this.

struct Finding {
  double seconds;  // This much is at stake.
  std::string text;
  bool is_fact = false;  // It is no estimate, and so is named even if it costs little.
};

// A CPU reads a line before it writes it, so a sound kernel can move twice its declared bytes.
constexpr double near_limit_with_writes = near_limit / 2;

bool initializes_view(const Row& row) {
  return row.label.starts_with("Kokkos::View::initialization");
}

class Adviser {
 public:
  explicit Adviser(const Profile& profile) : profile_(profile) {}

  std::vector<std::string> sentences() {
    for (const Row& row : profile_.kernels) add_kernel(row);
    for (const Row& row : profile_.copies) add_copy(row);
    add_pageable();
    add_launch_bound();
    add_unknown();
    add_initialization();
    add_idle_time();
    std::ranges::stable_sort(findings_, std::greater(), &Finding::seconds);
    std::vector<std::string> texts;
    for (const Finding& finding : findings_) {
      const bool has_room = texts.size() < most_findings + (finding.is_fact ? 3 : 0);
      const double least = finding.is_fact ? least_share_of_fact : least_share;
      if (has_room && finding.seconds >= least * profile_.seconds) texts.push_back(finding.text);
    }
    add_at_limit(texts);
    if (texts.empty() && !profile_.kernels.empty()) {
      texts.emplace_back("No single kernel or copy is known to lose 2% of the run.");
    }
    return texts;
  }

 private:
  static std::string name(const Row& row) {
    const std::string title = shortened(row.title(), 1000);
    return '"' + (width_of(title) <= 60 ? title : shortened(row.label, 60)) + '"';
  }

  std::string cost(double seconds) const {
    const double percent = 100 * seconds / profile_.seconds;
    return fmt::format("{} ({}{:.0f}% of the run)", format_seconds(seconds),
                       percent < 0.5 ? "under " : "", std::max(percent, 1.0));
  }

  static std::string reach(const Row& row) {
    const std::string limit =
        row.bottleneck == "link" ? "PCIe or NVLink" : judge::level_text(row.bottleneck);
    return fmt::format("{}% of the limit of {}",
                       judge::number_text(100 * row.limit_fraction.value_or(0), 2), limit);
  }

  void add_kernel(const Row& row) {
    if (!row.saving_seconds || row.is_launch_bound || initializes_view(row)) return;
    const double saving = *row.saving_seconds;
    if (row.waste > 0 && row.bottleneck != "arithmetic") {
      // A stencil loads each value several times, and only DRAM is spared that.
      const char* const access =
          row.level == "dram" ? "strided or scattered" : "strided, scattered or repeated";
      findings_.push_back(
          {saving,
           fmt::format("{} moves {:.1f} times the bytes that it declares through {}, as {} "
                       "access does. With only those bytes it could save up to {}.",
                       name(row), row.waste, judge::level_text(row.level), access, cost(saving)),
           true});
      return;
    }
    if (row.limit_fraction >= near_limit) return;
    const char* cause =
        "Latency, too few threads, or arithmetic that is not counted may hold it back.";
    if (row.bottleneck == "arithmetic") {
      cause = "Few kernels reach that, so expect less.";
    } else if (row.timing == Timing::host && row.limit_fraction >= near_limit_with_writes) {
      cause = "A CPU also reads the lines that it only writes, which may explain that.";
    } else if (!row.dram_rate) {
      cause = row.flops_rate
                  ? "Look for strided or scattered access, which moves more than is declared."
                  : "Look for strided or scattered access, unless arithmetic limits it.";
    }
    findings_.push_back({saving, fmt::format("{} reaches {}, and could save up to {}. {}",
                                             name(row), reach(row), cost(saving), cause)});
  }

  void add_copy(const Row& row) {
    const Totals& totals = row.totals;
    const double saving = row.saving_seconds.value_or(row.seconds);
    const std::string copy = "The copy " + name(row);
    // No limit of bandwidth is within reach of a small copy.
    const bool is_small = totals.copied_bytes < small_copy_bytes * totals.calls;
    const std::string size =
        format_bytes(static_cast<std::int64_t>(totals.copied_bytes / totals.calls));
    if (row.is_needless && !row.is_many_and_small) {
      findings_.push_back(
          {saving,
           fmt::format(
               "{} looks needless: it changed nothing whenever it was checked ({} of {} calls). "
               "If that holds for all, making it once would save {}.{}",
               copy, totals.compared_copies, totals.calls, cost(saving),
               row.is_pageable ? " It also uses pageable host memory." : ""),
           true});
    } else if (row.is_many_and_small) {
      const double waiting = std::max(row.seconds, 1e-9 * static_cast<double>(totals.host_ns));
      findings_.push_back(
          {row.seconds, fmt::format("{} runs {} times with {} each, and the host waits {} for it. "
                                    "Join such copies, or keep the data where it is used.",
                                    copy, totals.calls, size, cost(waiting))});
    } else if (!row.is_pageable && !is_small && row.limit_fraction &&
               row.limit_fraction < near_limit / 2) {
      findings_.push_back({saving, fmt::format("{} of {} reaches {}, and could save up to {}.",
                                               copy, size, reach(row), cost(saving))});
    }
  }

  void add_pageable() {
    const auto saving_of = [](const Row& row) {
      const bool counts = row.is_pageable && !row.is_needless && row.limit_fraction < near_limit;
      return counts ? row.saving_seconds.value_or(row.seconds) : 0;
    };
    double seconds = 0;
    for (const Row& row : profile_.copies) seconds += saving_of(row);
    if (seconds <= 0) return;
    const Row& worst = *std::ranges::max_element(profile_.copies, {}, saving_of);
    findings_.push_back(
        {seconds,
         fmt::format("Copies use pageable host memory, above all {}{}. Pinned memory could "
                     "save up to {}.",
                     name(worst), worst.limit_fraction ? ", at " + reach(worst) : "",
                     cost(seconds))});
  }

  // Each of these kernels costs its own time and the wait before it.
  void add_launch_bound() {
    const auto cost_of = [](const Row& row) {
      return row.is_launch_bound ? row.seconds + 1e-9 * static_cast<double>(row.totals.gap_ns) : 0;
    };
    double seconds = 0;
    std::uint64_t calls = 0;
    for (const Row& row : profile_.kernels) {
      seconds += cost_of(row);
      calls += row.is_launch_bound ? row.totals.calls : 0;
    }
    if (calls == 0) return;
    const Row& worst = *std::ranges::max_element(profile_.kernels, {}, cost_of);
    findings_.push_back(
        {seconds,
         fmt::format("{} calls, above all of {}, are launch-bound: they average under {} us. "
                     "With the waits before them they take {}. Fuse them, or give each more work.",
                     calls, name(worst), short_call_ns / 1000, cost(seconds))});
  }

  void add_unknown() {
    const auto unjudged = std::ranges::find_if(profile_.kernels, [](const Row& row) {
      return !row.saving_seconds && !row.is_launch_bound && !row.is_of_view() && row.seconds > 0;
    });
    if (unjudged == profile_.kernels.end()) return;
    const Row& row = *unjudged;
    // What it could save is unknown, so it ranks as if that were half of its time.
    findings_.push_back(
        {row.seconds / 2,
         fmt::format("{} takes {}, but its {}", name(row), cost(row.seconds),
                     row.level_rate ? "limit is unknown."
                                    : "bytes are unknown. Declare them just before it, with "
                                      "Kokkos::Profiling::markEvent(\"memstrata: bytes=N\").")});
  }

  void add_initialization() {
    double seconds = 0;
    for (const Row& row : profile_.kernels) {
      // On the host that time is mostly page faults, which a View that is made once must take.
      const bool is_avoidable = row.timing != Timing::host || row.totals.calls > 1;
      if (initializes_view(row) && is_avoidable) seconds += row.seconds;
    }
    findings_.push_back(
        {seconds, fmt::format("Initializing new Views takes {}. Reuse them, or create those that "
                              "are overwritten anyway with Kokkos::WithoutInitializing.",
                              cost(seconds))});
  }

  // Counters show that a kernel saturates memory, but not that it needs those bytes.
  void add_at_limit(std::vector<std::string>& texts) const {
    const auto seconds_at_limit = [](const Row& row) {
      const bool saturates =
          row.limit_fraction >= near_limit && !row.is_beyond_limit() && row.waste == 0;
      return saturates && row.bottleneck != "arithmetic" ? row.seconds : 0;
    };
    double seconds = 0;
    double judged_seconds = 0;
    for (const Row& row : profile_.kernels) {
      seconds += seconds_at_limit(row);
      judged_seconds += row.limit_fraction ? row.seconds : 0;
    }
    if (seconds < 0.25 * judged_seconds || seconds < least_share * profile_.seconds) return;
    const Row& longest = *std::ranges::max_element(profile_.kernels, {}, seconds_at_limit);
    texts.push_back(fmt::format(
        "Kernels near the limit of memory, above all {}, take {}. They gain only by moving fewer "
        "bytes{}.",
        name(longest), cost(seconds),
        longest.declared_rate ? "" : "; declaring their bytes would show whether they waste any"));
  }

  // It ranks as a kernel does whose saving is unknown.
  void add_idle_time() {
    if (profile_.idle_seconds <= 0.1 * profile_.seconds) return;
    const Row* longest = nullptr;
    double at_end = profile_.idle_seconds;
    for (const std::vector<Row>* rows : {&profile_.kernels, &profile_.copies}) {
      for (const Row& row : *rows) {
        at_end -= 1e-9 * static_cast<double>(row.totals.gap_ns);
        if (longest == nullptr || row.totals.gap_ns > longest->totals.gap_ns) longest = &row;
      }
    }
    if (longest == nullptr) return;
    const double gap = 1e-9 * static_cast<double>(longest->totals.gap_ns);
    findings_.push_back(
        {profile_.idle_seconds / 2,
         fmt::format("No kernel or copy runs for {}, of which {} come {}. That is host code, "
                     "allocation, I/O, MPI or launching.",
                     cost(profile_.idle_seconds), format_seconds(std::max(gap, at_end)),
                     at_end > gap ? "after the last one" : "just before " + name(*longest)),
         true});
  }

  const Profile& profile_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<std::string> findings_of(const Profile& profile) {
  return profile.seconds > 0 ? Adviser(profile).sentences() : std::vector<std::string>();
}

}  // namespace memstrata::profile
