#pragma once

#include <span>
#include <string>
#include <vector>

#include "bench/results/results.hpp"
#include "core/base/output_file.hpp"

// Results as text. `time_unit` is ns, us, ms or s; if empty, a file has ns and a table chooses.
namespace memstrata {

// Google Benchmark's JSON.
std::string to_json(const Json& context, const std::vector<Row>& rows,
                    const std::string& time_unit);

// The same fields, with a column for every counter that any row has.
std::string to_csv(const std::vector<Row>& rows, const std::string& time_unit);

struct Style {
  std::string time_unit;
  std::map<std::string, std::string> grid_choices;
  bool color = false;
};

// One aligned table per family. The rows of a family are adjacent.
std::string to_tables(const std::vector<Row>& rows, const Machine& machine, const Style& style);

// The rows of one family, with a column for each axis and counter, fitted to the console.
std::string family_table(std::span<const Row> rows, const std::string& time_unit, bool color);

// The passed rows of a family that has grids: one for each choice of its remaining axes.
std::string to_grids(std::span<const Row> rows, Figure shown, const std::string& time_unit);

// What is amiss with a row, or nothing.
std::string note(const Row& row, bool color, std::string_view separator = ", ");

std::string case_list(const std::vector<Case>& cases, bool names_only);

// The lines above the console's tables.
std::string context_summary(const Json& context);

std::string info_text(const Json& context);
std::string version_text();

// The kinds of file that --benchmark_out writes. None may replace one of another kind.
enum class Output { result, model, prediction };
FileKind output_kind(Output output);

// Of a file in one of --benchmark_out_format's.
std::string extension_of(const std::string& format);

double units_per_second(const std::string& time_unit);

}  // namespace memstrata
