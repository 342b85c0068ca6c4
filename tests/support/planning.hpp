#pragma once

#include <string>
#include <vector>

#include "bench/families.hpp"
#include "bench/plan/plan.hpp"

// The cases that a command line stands for on a made-up machine.
namespace memstrata::testing {

inline std::vector<Case> plan(std::vector<std::string> arguments, const Machine& machine) {
  static const std::vector<Family> families = all_families();
  arguments.insert(arguments.begin(), "bench");
  const Options options = parse_options(arguments);
  return plan_cases(parse_selections(options.words, families), families, options, machine);
}

inline std::vector<std::string> names(const std::vector<std::string>& arguments,
                                      const Machine& machine) {
  std::vector<std::string> result;
  for (const Case& one : plan(arguments, machine)) result.push_back(one.name);
  return result;
}

}  // namespace memstrata::testing
