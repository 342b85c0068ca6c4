#include "bench/judge/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "bench/profile/labels.hpp"
#include "bench/profile/profile.hpp"
#include "core/base/console.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"

// The profile as standard error shows it.
namespace memstrata::profile {
namespace {

using judge::TextRows;

constexpr std::size_t most_rows = 15;
constexpr std::size_t least_rows = 5;

// Breaks text into lines. `lead` starts the first, and as many spaces start the others.
std::string wrapped(const std::string& text, const std::string& lead = "") {
  std::string lines;
  std::string line = lead;
  for (const std::string& whole : split(text, ' ')) {
    const std::string word = shortened(whole, console_width - lead.size());
    if (line.size() > lead.size() && width_of(line) + 1 + width_of(word) > console_width) {
      lines += line + '\n';
      line.assign(lead.size(), ' ');
    }
    line += (line.size() > lead.size() ? " " : "") + word;
  }
  return lines + line + '\n';
}

// The first column holds labels. One that is wider than the room that the other columns leave gets
// a line of its own.
std::string labelled_table(TextRows rows, std::string alignment) {
  std::vector<std::string> labels;
  for (std::vector<std::string>& row : rows) {
    labels.push_back(shortened(row.front(), console_width - 2));
    row.erase(row.begin());
  }
  const std::vector<std::string> lines =
      split(judge::text_table(rows, alignment.erase(0, 1)), '\n');
  const std::size_t rest = std::ranges::max(lines, {}, &std::string::size).size();
  std::size_t room = 0;
  for (const std::string& label : labels) {
    if (2 + width_of(label) + rest <= console_width) room = std::max(room, width_of(label));
  }
  std::string text = "\n";
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::string& label = labels[row];
    if (width_of(label) > room) text += "  " + std::exchange(label, "") + '\n';
    text += fmt::format("  {}{}{}\n", label, std::string(room - width_of(label), ' '), lines[row]);
  }
  return text;
}

std::string rate_text(Reading rate) {
  if (!rate) return "";
  return *rate > 0 && *rate < 1e7 ? "<0.01" : judge::number_text(*rate * 1e-9, *rate < 1e9 ? 2 : 3);
}

std::string percent_text(Reading share) {
  if (!share) return "";
  return *share >= 100 ? ">9999%" : fmt::format("{:.0f}%", 100 * *share);
}

std::string time_text(Reading seconds) {
  if (!seconds) return "";
  if (*seconds < 1e-7) return "0";
  if (*seconds >= 1) return judge::number_text(*seconds, 3) + " s";
  return *seconds >= 1e-3 ? judge::number_text(*seconds * 1e3, 3) + " ms"
                          : judge::number_text(*seconds * 1e6, 3) + " us";
}

// "DRAM 3206", in GB/s.
std::string limit_text(const Row& row) {
  if (row.bottleneck == "arithmetic") return "flops";
  if (row.level_limit) return judge::level_text(row.level) + ' ' + rate_text(row.level_limit);
  return row.unknown.empty() && !row.level_rate ? "" : "unknown";
}

// Keeps the longest rows, since one that has no known saving may still matter most.
std::vector<const Row*> shown_rows(const std::vector<Row>& rows, const Profile& profile,
                                   std::string& footer) {
  std::vector<const Row*> shown;
  shown.reserve(rows.size());
  for (const Row& row : rows) shown.push_back(&row);
  std::ranges::stable_sort(shown, std::greater(), &Row::seconds);
  double seconds = 0;
  while (shown.size() > most_rows ||
         (shown.size() > least_rows && shown.back()->seconds < 1e-3 * profile.seconds)) {
    seconds += shown.back()->seconds;
    shown.pop_back();
  }
  if (shown.size() < rows.size()) {
    footer = fmt::format("  The file of -o has {} more, of {} together.\n",
                         rows.size() - shown.size(), time_text(seconds));
  }
  std::ranges::sort(shown);
  return shown;
}

std::string kernel_table(const Profile& profile) {
  TextRows rows = {{"kernel", "calls", "time", "share", "DRAM", "L2", "declared", "limit",
                    "of limit", "may save"}};
  std::string footer;
  bool has_launch_bound = false;
  bool has_estimate = false;
  for (const Row* row : shown_rows(profile.kernels, profile, footer)) {
    has_launch_bound |= row->is_launch_bound;
    has_estimate |= row->is_estimate;
    const Reading seconds = row->totals.timed_calls > 0 ? Reading(row->seconds) : std::nullopt;
    const std::string doubt = row->is_estimate ? "~" : "";
    // Only the space tells apart two kernels of one label.
    const bool is_elsewhere = row->space != profile.limits.front().space;
    rows.push_back({row->title() + (is_elsewhere ? " [" + row->space + ']' : ""),
                    fmt::format("{}{}", row->is_launch_bound ? "*" : "", row->totals.calls),
                    time_text(seconds),
                    percent_text(seconds ? *seconds / profile.seconds : seconds),
                    doubt + rate_text(row->dram_rate), doubt + rate_text(row->l2_rate),
                    rate_text(row->declared_rate), limit_text(*row),
                    percent_text(row->limit_fraction), time_text(row->saving_seconds)});
  }
  if (has_launch_bound) footer += "  * launch-bound\n";
  if (has_estimate) footer += "  ~ estimated from launches of other sizes\n";
  return labelled_table(rows, "lrrrrrrlrr") + footer;
}

std::string copy_table(const Profile& profile) {
  TextRows rows = {{"copy", "calls", "each", "time", "share", "GB/s", "limit", "of limit", ""}};
  std::string footer;
  for (const Row* row : shown_rows(profile.copies, profile, footer)) {
    const std::vector<std::string> remarks = row->remarks();
    const auto bytes = static_cast<std::int64_t>(row->totals.copied_bytes / row->totals.calls);
    rows.push_back({row->title(), std::to_string(row->totals.calls), format_bytes(bytes),
                    time_text(row->seconds), percent_text(row->seconds / profile.seconds),
                    rate_text(row->declared_rate), limit_text(*row),
                    percent_text(row->limit_fraction), remarks.empty() ? "" : remarks.front()});
  }
  return labelled_table(rows, "lrrrrrlrl") + footer;
}

std::string allocation_lines(const Profile& profile) {
  std::string text;
  for (const Allocations& space : profile.allocations) {
    text += wrapped(
        fmt::format("{} peaked at {}, in {}; the largest is \"{}\", of {}.", space.space,
                    format_bytes(static_cast<std::int64_t>(space.peak_bytes)),
                    judge::counted(space.count, "allocation"), shortened(space.largest_label, 40),
                    format_bytes(static_cast<std::int64_t>(space.largest_bytes))));
  }
  return text;
}

double seconds_in(const std::vector<Row>& rows) {
  double seconds = 0;
  for (const Row& row : rows) seconds += row.seconds;
  return seconds;
}

}  // namespace

std::string to_text(const Profile& profile) {
  std::string title = "Profile of " + std::filesystem::path(profile.program).filename().string();
  if (profile.job.rank) title += fmt::format(", rank {}", *profile.job.rank);
  if (!profile.device_name.empty()) title += " on " + profile.device_name;
  if (!profile.limits.empty()) {
    const judge::Limits& main = profile.limits.front();
    title += fmt::format(" ({}{})", main.space,
                         main.threads > 1 ? ", " + judge::counted(main.threads, "thread") : "");
  }
  std::string text = '\n' + wrapped(title);
  text += wrapped(
      fmt::format("{} in Kokkos{}: {} in kernels, {} in copies, and {} between them.",
                  time_text(profile.seconds), profile.finalized ? "" : " until its last event",
                  time_text(seconds_in(profile.kernels)), time_text(seconds_in(profile.copies)),
                  time_text(profile.idle_seconds)));
  if (!profile.limits_source.empty()) {
    text +=
        wrapped(fmt::format("Rates are in GB/s. The limits are from {}.", profile.limits_source));
  }
  if (!profile.kernels.empty()) text += kernel_table(profile);
  if (!profile.copies.empty()) text += copy_table(profile);
  std::string notes = allocation_lines(profile);
  for (const std::string& caveat : profile.caveats) notes += wrapped(caveat);
  if (!notes.empty()) text += '\n' + notes;
  if (!profile.findings.empty()) text += "\nWhat to look at first:\n";
  int number = 0;
  for (const std::string& finding : profile.findings) {
    text += wrapped(finding, fmt::format("{}. ", ++number));
  }
  return text;
}

}  // namespace memstrata::profile
