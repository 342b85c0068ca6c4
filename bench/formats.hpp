#pragma once

#include <string>
#include <vector>

#include "bench/case.hpp"
#include "bench/context.hpp"

// Results as text. `time_unit` is ns, us, ms or s; if empty, a file has ns and a table chooses.
namespace memstrata {

// Google Benchmark's JSON.
std::string to_json(const Json& context, const std::vector<Row>& rows,
                    const std::string& time_unit);

// The same fields, with a column for every counter that any row has.
std::string to_csv(const std::vector<Row>& rows, const std::string& time_unit);

// One aligned table per family. The rows of a family are adjacent.
std::string to_tables(const std::vector<Row>& rows, const Machine& machine,
                      const std::string& time_unit, bool color);

double units_per_second(const std::string& time_unit);

}  // namespace memstrata
