#pragma once

#include <map>
#include <memory>

#include "bench/measure/measurement.hpp"
#include "bench/measure/sensors.hpp"
#include "bench/plan/case.hpp"
#include "core/kokkos/backend.hpp"

namespace memstrata {

// Runs this process's part of each repetition: `prepare`, `time`, `conclude`. It holds the buffers
// of one case at a time. A failure or a skip stands for all later repetitions, and nothing throws.
class Performer {
 public:
  using Progress = std::function<void(const std::string& step)>;

  // `trace_suffix` tells this process's energy traces from those of other ranks.
  Performer(const Options& options, const Backend& backend, const Sensors& sensors,
            std::string trace_suffix);

  // The iterations that it would like, or 0 if it will not run the case.
  std::int64_t prepare(const Case& next);
  void time(std::int64_t iterations);
  Outcome conclude(const Progress& show_progress);

 private:
  struct History {
    std::optional<Outcome> verdict;
    int repetitions = 0;
  };

  template <class Step>
  void attempt(const Step& step);
  void take_over();
  const Instruments& instruments() const;

  const Options& options_;
  const Backend& backend_;
  const Sensors& sensors_;
  std::string trace_suffix_;
  Instruments backend_instruments_;
  Instruments native_instruments_;

  std::map<std::string, History> histories_;
  Case case_;
  std::shared_ptr<void> placement_;
  std::unique_ptr<Measurement> measurement_;
  double seconds_ = 0;
};

}  // namespace memstrata
