#include "bench/soak/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/measure/error_counts.hpp"

namespace memstrata::soak {
namespace {

bool counts_errors(const std::string& name) {
  return name.ends_with("_errors") || std::ranges::count(error_counters, name) > 0;
}

bool is_added_up(const std::string& name) {
  return counts_errors(name) || name.ends_with("_seconds") || name.ends_with("readings") ||
         name == "passes";
}

}  // namespace

void Totals::add(const Counters& counters) {
  for (const auto& [name, value] : counters) {
    const double weight =
        name.ends_with("_rate") ? counters.at(name.substr(0, name.rfind('_')) + "_seconds") : 1;
    add(name, {value * weight, weight, value});
  }
}

void Totals::add(const Totals& more) {
  for (const auto& [name, total] : more.totals_) add(name, total);
}

void Totals::add(const std::string& name, const Total& more) {
  Total& total = totals_[name];
  const auto bits = [](double mask) { return static_cast<std::uint64_t>(mask); };
  total.sum =
      is_mask(name) ? static_cast<double>(bits(total.sum) | bits(more.sum)) : total.sum + more.sum;
  total.weight += more.weight;
  total.highest = std::max(total.highest, more.highest);
}

std::optional<double> Totals::find(const std::string& name) const {
  const auto found = totals_.find(name);
  if (found == totals_.end()) return {};
  const Total& total = found->second;
  if (name == "link_generation" || name == "link_width") return total.highest;
  return is_mask(name) || is_added_up(name) ? total.sum : total.sum / total.weight;
}

std::optional<double> Totals::highest(const std::string& name) const {
  const auto found = totals_.find(name);
  return found == totals_.end() ? std::nullopt : std::optional(found->second.highest);
}

// An interval lasts about a second where the duration allows it, and a window has a whole number.
Record::Record(double duration_seconds)
    : duration(duration_seconds),
      intervals(windows * std::clamp<std::size_t>(static_cast<std::size_t>(duration) / windows, 1,
                                                  most_intervals / windows)) {
  interval_seconds = duration / static_cast<double>(intervals.size());
}

void Record::add_pass(double seconds, const Counters& counters) {
  longest_gap_seconds = std::max(longest_gap_seconds, seconds - last_pass_seconds.value_or(0));
  last_pass_seconds = seconds;
  add_reading(seconds, counters);
  add_reading(seconds, {{"passes", 1}});
}

void Record::add_reading(double seconds, const Counters& counters) {
  const auto place = static_cast<std::size_t>(seconds / interval_seconds);
  intervals[std::min(place, intervals.size() - 1)].add(counters);
  if (seconds <= std::min(duration / 5, 30.0)) start.add(counters);
  for (const auto& [name, value] : counters) {
    if (value > 0 && counts_errors(name)) first_error_seconds.emplace(name, seconds);
  }
}

Totals Record::span(std::size_t first, std::size_t count) const {
  Totals totals;
  for (std::size_t i = first; i < first + count; ++i) totals.add(intervals.at(i));
  return totals;
}

std::string clock_time(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace memstrata::soak
