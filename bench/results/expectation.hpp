#pragma once

#include "core/family/family.hpp"

namespace memstrata {

// What a baseline expects of one case.
struct Expectation {
  enum class Verdict { met, cannot_tell, missed };

  // Noise never excuses more than this factor, so that a halving is always a miss.
  static constexpr double most_noise = 1.5;

  double value = 0;
  double spread = 0;  // the relative standard deviation of its repetitions; 0 if it ran once
  double waited = 0;  // the share of its timing in which it waited for a core

  // The factor by which two runs can differ by chance.
  double noise() const;

  // `waiting` is the share of the timing in which the measured case waited for a core.
  Verdict judge(double measured, double waiting, Figure::Better better, double tolerance) const;
};

}  // namespace memstrata
