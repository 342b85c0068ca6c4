#pragma once

#include "bench/predict/model/demand.hpp"

// Says how far measurements have been from predictions. No prediction depends on these numbers.
//
// They come from the cases that examples/matrices/make_validation.py prints, on which the model is
// not developed. To repeat the check, follow docs/predict.md. `judge.py` prints each range.
namespace memstrata::predict {

// Nine in ten measured times lay between these multiples of the predicted time.
struct ErrorRange {
  double least = 1;
  double most = 1;
};

// The first three are of an H100 and an H200 together.
inline constexpr ErrorRange simulated_range{0.86, 1.23};
// A model of release 0.1.0 lacks the rates of GpuCases. Its range is rounded outwards to 5%.
inline constexpr ErrorRange older_model_range{0.80, 1.25};
inline constexpr ErrorRange windows_and_streams_range{0.93, 1.23};
inline constexpr ErrorRange cpu_range{0.50, 2.06};

inline ErrorRange error_range(const model::Estimate& estimate, const model::Rates& rates) {
  if (!rates.is_gpu()) return cpu_range;
  if (!estimate.is_simulated) return windows_and_streams_range;
  return rates.gpu.is_complete ? simulated_range : older_model_range;
}

}  // namespace memstrata::predict
