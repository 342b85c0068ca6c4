#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <vector>

namespace memstrata {

// Runs a candidate that many times, and returns the seconds that it took.
using TrialRun = std::function<double(std::size_t candidate, int passes)>;

// Returns the fastest of `count` candidates. They take turns and each is judged by its best turn,
// so that neither a cold start nor a passing disturbance decides.
inline std::size_t fastest_of(std::size_t count, const TrialRun& run) {
  constexpr double turn_seconds = 2e-3;
  constexpr double enough_seconds = 0.5;
  constexpr int most_rounds = 5;
  if (count == 1) return 0;
  std::vector<double> best(count);
  double spent = 0;
  for (int round = 0; round < most_rounds && spent < (round < 2 ? 4 : 1) * enough_seconds;
       ++round) {
    for (std::size_t c = 0; c < count; ++c) {
      const double passes = round == 0 ? 1 : std::clamp(turn_seconds / best[c], 1.0, 256.0);
      const double seconds = run(c, static_cast<int>(passes));
      const double each = seconds / static_cast<int>(passes);
      best[c] = round == 0 ? each : std::min(best[c], each);
      spent += seconds;
    }
  }
  return std::min_element(best.begin(), best.end()) - best.begin();
}

}  // namespace memstrata
