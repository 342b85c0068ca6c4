#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "bench/analysis/data/traces.hpp"
#include "bench/judge/json_values.hpp"
#include "bench/judge/limits.hpp"

// The keys of the JSON that bench-report draws are the fields of the classes in
// memstrata/report/results.py, and a list stands for a named tuple.
namespace memstrata::analysis {

using judge::Fact;
using judge::Json;
using judge::object_of;
using judge::tuple_of;

// A run, with the cases that the filter keeps and with their power traces. The JSON refers to a
// case by its index in the run.
struct ShownRun {
  // If `trace_folder` is empty, the traces are sought where the result says. A folder that is given
  // must hold this run's traces and no other's, or this throws UsageError.
  ShownRun(const judge::Run& whole, const judge::Run& filtered, const std::string& trace_folder);

  std::size_t index_of(const judge::CaseResult& result) const { return &result - run.cases.data(); }

  const judge::Run& run;
  // These map a case's name, as the file has it, to its index.
  std::map<std::string, std::size_t> all;
  std::map<std::string, std::size_t> chosen;
  FoundTraces traces;
  // These two are taken before the context is redacted.
  judge::Fact::List timelines;
  std::vector<judge::Limits> limits;
};

// Returns all that bench-report draws of one run. Throws UsageError for a number that no plot
// takes.
judge::Fact describe_run(const ShownRun& shown);

}  // namespace memstrata::analysis
