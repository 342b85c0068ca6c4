#include "bench/advise/candidates.hpp"

#include <algorithm>

#include "core/base/statistics.hpp"
#include "kernels/scatter/outline.hpp"
#include "kernels/spmv/axes.hpp"

namespace memstrata::advice {
namespace {

namespace shared = indexed::axis;

// The three families' axes `variant` and `layout` have the same names, so either reads them all.
constexpr Axis variant_axis = scatter::axis::variant;

double of_one_copy(const Candidate& candidate, double seconds) {
  return seconds / candidate.point.number<double>(shared::copies);
}

bool has_flag(const Counters& repetition, const char* flag) {
  return repetition.contains(flag) && repetition.at(flag) > 0;
}

bool was_disturbed(const Counters& repetition) { return has_flag(repetition, "disturbed"); }

}  // namespace

bool Candidate::is_above_peak() const {
  return std::ranges::any_of(
      repetitions, [](const Counters& repetition) { return has_flag(repetition, "above_peak"); });
}

bool Candidate::is_disturbed() const {
  return !repetitions.empty() && std::ranges::all_of(repetitions, was_disturbed);
}

bool Candidate::is_badly_disturbed() const {
  return is_disturbed() && (shared_the_gpu() || median_of("core_wait_fraction") > tolerable_wait);
}

bool Candidate::shared_the_gpu() const { return values_of("other_processes").back() > 0; }

double Candidate::least_seconds_alone() const {
  double least = least_seconds();
  if (!is_disturbed()) return least;
  if (shared_the_gpu()) return 0;
  for (const Counters& counters : repetitions) {
    const auto waited = counters.find("core_wait_fraction");
    if (waited == counters.end()) continue;
    const double running = (1 - waited->second) * counters.at("seconds_per_pass");
    least = std::min(least, of_one_copy(*this, running));
  }
  return least;
}

std::vector<double> Candidate::values_of(const char* counter) const {
  std::vector<double> values;
  for (const Counters& counters : repetitions) {
    if (was_disturbed(counters) && !is_disturbed()) continue;
    if (counters.contains(counter)) values.push_back(counters.at(counter));
  }
  if (values.empty()) values.push_back(0);
  std::ranges::sort(values);
  return values;
}

double Candidate::median_of(const char* counter) const { return median(values_of(counter)); }

double Candidate::per_copy(const char* counter) const {
  return of_one_copy(*this, median_of(counter));
}

double Candidate::least_seconds() const {
  return of_one_copy(*this, values_of("seconds_per_pass").front());
}

double Candidate::most_seconds() const {
  return of_one_copy(*this, values_of("seconds_per_pass").back());
}

// SpMV builds its layout for all copies. The other families build it once, and repeat it.
double Candidate::prepare_seconds() const {
  const double layout = median_of("prepare_seconds");
  return median_of("order_seconds") + (family == "SpMV" ? of_one_copy(*this, layout) : layout);
}

std::string Candidate::order() const { return point.spelled(shared::order); }

std::string Candidate::kernel() const {
  const bool is_tuned = point.is(variant_axis["tuned"]);
  if (family != "SpMV") {
    if (is_tuned) return point.describe({shared::layout, shared::fields});
    return point.describe({variant_axis, shared::layout, shared::fields});
  }
  if (!is_tuned) return point.describe({variant_axis});
  if (!is_measured()) return point.describe({spmv::axis::layout});
  return median_of("block_size") > 1 ? "layout=blocks" : "layout=tiles";
}

bool Candidate::is_usual() const {
  return point.is(shared::layout["csr"]) && !point.is(variant_axis["coloured"]) &&
         !point.is(variant_axis["transposed"]);
}

Candidates measured_of(const std::vector<Candidate>& candidates, const Operation& operation) {
  Candidates measured;
  for (const Candidate& candidate : candidates) {
    if (candidate.family == operation.family && candidate.is_measured()) {
      measured.push_back(&candidate);
    }
  }
  return measured;
}

}  // namespace memstrata::advice
