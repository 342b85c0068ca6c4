#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/family/axis.hpp"
#include "core/family/footprint.hpp"
#include "core/family/point.hpp"
#include "core/family/workload.hpp"
#include "core/machine/machine.hpp"

namespace memstrata {

enum class Suite { quick, standard, full, health };

// How the console shows a counter.
struct Column {
  enum class Format { number, brief, integer, seconds };

  std::string counter;
  std::string heading;
  double scale = 1;
  Format format = Format::number;
};

// A case that passed. With repetitions, the counters are their medians.
struct Sample {
  Point point;
  Counters counters;
};

struct Family {
  std::string name;
  std::string summary;
  std::vector<Axis> axes;
  std::vector<Column> columns;  // shown after the common ones
  // The counter by which runs are compared. A rate, ending in _per_second, is better when higher.
  std::string figure = "bytes_per_second";
  // If set, the console has these axes as rows and columns, and marks each column's winner.
  std::optional<std::pair<std::string, std::string>> grid;

  // Whether a case is native CUDA. The functions below then get Machine::native().
  std::function<bool(const Point&)> native = [](const Point&) { return false; };

  // A suite's cases. Axes that a point leaves out take their defaults.
  std::function<std::vector<Point>(Suite, const Machine&)> suite;

  // Fills in the axes that have no fixed default. Throws UsageError if values contradict.
  std::function<void(Point&, const Machine&)> resolve = [](Point&, const Machine&) {};

  // The rest take resolved points. Why a case cannot run on this machine, memory apart:
  std::function<Problem(const Point&, const Machine&)> obstacle = [](const Point&, const Machine&) {
    return Problem();
  };
  std::function<Footprint(const Point&)> footprint;
  std::function<std::unique_ptr<Workload>(const Point&, const Machine&, std::uint64_t seed)> create;

  // What the console says below the family's table, if anything.
  std::function<std::string(const std::vector<Sample>&, const Machine&)> remarks;
};

}  // namespace memstrata
