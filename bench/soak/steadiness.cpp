#include "bench/soak/steadiness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/statistics.hpp"
#include "core/base/units.hpp"

namespace memstrata::soak {
namespace {

using judge::Answer;

// A sag lasts at least this long. A shorter dip is taken for noise.
constexpr double least_sag_seconds = 5;
constexpr double most_sag_seconds = 60;

// A pass takes a fifth of a second, so after this long without one the part was not under load.
constexpr double longest_pause_seconds = 10;

struct Stretch {
  std::size_t first = 0;
  double rate = 0;
  bool is_disturbed = false;
};

// Returns each stretch of a tenth of the run, within the limits above, with its median rate.
std::vector<Stretch> stretches_of(const LoadKind& kind, const Record& record) {
  const std::string counter = kind.counter("rate");
  const double seconds = std::clamp(record.duration / 10, least_sag_seconds, most_sag_seconds);
  const auto length = static_cast<std::size_t>(std::ceil(seconds / record.interval_seconds));
  std::vector<Stretch> stretches;
  for (std::size_t first = 0; first + length <= record.intervals.size(); ++first) {
    std::vector<double> rates;
    for (std::size_t i = first; i < first + length; ++i) {
      if (const auto rate = record.intervals[i].find(counter)) rates.push_back(*rate);
    }
    if (2 * rates.size() <= length) continue;
    stretches.push_back(
        {first, median(rates), is_disturbed(record.span(first, length), kind.part)});
  }
  return stretches;
}

}  // namespace

// At a power cap, the clock differs between chips and falls as they warm. Links share their
// switches and the host's memory with other loads.
double tolerance_of(Part part) {
  return part == Part::memory ? 0.1 : part == Part::cores ? 0.15 : 0.2;
}

bool is_disturbed(const Totals& totals, Part part) {
  return (is_timed_by_host(part) && totals.find("core_wait_fraction") > judge::disturbing_share) ||
         totals.find("other_processes") > judge::disturbing_share;
}

Problem throttling_of(const Record& record) {
  const Totals whole = record.whole();
  const double throttled = whole.find("throttled_readings").value_or(0);
  if (throttled == 0) return {};
  const auto first = std::ranges::find_if(record.intervals, [](const Totals& interval) {
    return interval.find("throttled_readings") > 0;
  });
  const auto hottest = whole.highest("celsius");
  return fmt::format(
      "heat or a brake throttled it in {:.0f} of {:.0f} readings, from {} on{}", throttled,
      whole.find("readings").value_or(0),
      clock_time(static_cast<double>(first - record.intervals.begin()) * record.interval_seconds),
      hottest ? fmt::format(", at up to {:.0f} C", *hottest) : "");
}

Steadiness judge_steadiness(const LoadKind& kind, const Figure& metric, const Record& record) {
  const auto quantity = [&metric](double rate) {
    return format_number(rate * metric.scale) + ' ' + metric.unit;
  };
  const std::string counter = kind.counter("rate");
  const double mean_rate = record.whole().find(counter).value();
  const double start = record.start.find(counter).value_or(mean_rate);

  // A sag that nothing disturbed outranks a deeper one that other work can explain.
  std::vector<Stretch> sags = stretches_of(kind, record);
  std::erase_if(sags, [&](const Stretch& stretch) {
    return stretch.rate >= (1 - tolerance_of(kind.part)) * start;
  });
  const auto worst = std::ranges::min_element(
      sags, {}, [](const Stretch& sag) { return std::pair(sag.is_disturbed, sag.rate); });
  if (worst != sags.end()) {
    const std::string text =
        fmt::format("it sagged from {} to {} ({:+.1f}%), from {} on", quantity(start),
                    quantity(worst->rate), 100 * (worst->rate / start - 1),
                    clock_time(static_cast<double>(sags.front().first) * record.interval_seconds));
    if (!worst->is_disturbed) return {Answer::regression, text};
    return {Answer::cannot_tell, text + "; other work disturbed it"};
  }
  if (record.longest_gap_seconds > longest_pause_seconds) {
    return {Answer::cannot_tell,
            fmt::format("its load paused for {}", clock_time(record.longest_gap_seconds))};
  }
  return {Answer::pass, fmt::format("no error and no sag in {}, at {}", clock_time(record.duration),
                                    quantity(mean_rate))};
}

}  // namespace memstrata::soak
