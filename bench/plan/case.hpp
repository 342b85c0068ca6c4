#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "bench/measure/outcome.hpp"
#include "core/family/family.hpp"

namespace memstrata {

struct Case {
  std::size_t index = 0;  // its place in the plan
  const Family* family = nullptr;
  Point point;        // resolved
  std::string name;   // Family/axis:value/...
  std::string label;  // a preset's name
  Problem obstacle;   // why it cannot run here
  bool lacks_memory = false;
  bool native = false;  // it runs on Machine::gpu
  // The cases that one combination of the user's values stands for share a number. At least one
  // of them must run, and none may lack memory. A suite's cases have no number.
  std::optional<std::size_t> request;
};

// One line of results: a repetition, a statistic over the repetitions, or why there is none.
struct Row {
  using Status = memstrata::Status;

  const Case* source = nullptr;
  Status status = Status::passed;
  std::string message;
  std::string statistic;  // mean, median, stddev or cv; empty for a repetition
  std::int64_t repetitions = 1;
  std::int64_t repetition = 0;
  std::int64_t iterations = 0;
  double seconds = 0;  // per iteration
  double cpu_seconds = 0;
  Counters counters;
  std::optional<Spread> spread;  // under MPI

  // Its values are ratios, whatever their names say.
  bool is_relative() const { return statistic == "cv"; }
};

}  // namespace memstrata
