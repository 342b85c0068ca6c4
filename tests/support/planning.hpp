#pragma once

#include <deque>
#include <string>
#include <vector>

#include "bench/plan/plan.hpp"
#include "core/family/files.hpp"
#include "kernels/families.hpp"

// The cases that a command line stands for on a synthetic machine.
namespace memstrata::testing {

inline std::vector<Case> plan(std::vector<std::string> arguments, const Machine& machine,
                              const std::optional<std::vector<Request>>& requests = {}) {
  static const std::vector<Family> families = all_families();
  static std::deque<std::pair<Machine, Files>> kept;  // for as long as the cases
  auto& [same_machine, files] = kept.emplace_back(machine, Files());
  arguments.insert(arguments.begin(), "bench");
  Options options = parse_options(arguments, families);
  options.covers_every_gpu = !options.device;
  return plan_cases(parse_selections(options.words, families), families, options,
                    {same_machine, options.seed, files}, requests);
}

inline std::vector<std::string> names(const std::vector<std::string>& arguments,
                                      const Machine& machine) {
  std::vector<std::string> result;
  for (const Case& planned : plan(arguments, machine)) result.push_back(planned.name);
  return result;
}

inline Value value_of(const Case& planned, std::string_view axis) {
  return planned.point.at({.name = axis});
}

inline std::int64_t number_of(const Case& planned, std::string_view axis) {
  return std::get<std::int64_t>(value_of(planned, axis));
}

}  // namespace memstrata::testing
