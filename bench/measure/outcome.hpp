#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/family/workload.hpp"

namespace memstrata {

enum class Status { passed, failed, skipped, silent };

struct Rank {
  std::string host;
  std::string device_name;
  std::string device_uuid;
};

// "rank 3 on node7 (GPU-1a2b...)", or without the rank if it is alone.
std::string name_rank(const std::vector<Rank>& roster, std::size_t rank);

// How one case went on each of several ranks.
struct Spread {
  struct Absence {
    std::size_t rank = 0;
    Status status = Status::failed;
    std::string message;
  };

  std::shared_ptr<const std::vector<Rank>> roster;
  std::vector<std::optional<double>> values;  // of the family's figure
  std::vector<std::size_t> outliers;
  std::vector<Absence> absences;
};

// One repetition of a case, on one rank or on all together.
struct Outcome {
  Status status = Status::passed;
  std::string message;
  double seconds = 0;  // of all iterations
  Counters counters;
  std::optional<Spread> spread;
};

const char* status_name(Status status);

// Of at least one value.
double median(std::vector<double> values);

// Whether more of that counter is better.
bool higher_is_better(const std::string& figure);

}  // namespace memstrata
