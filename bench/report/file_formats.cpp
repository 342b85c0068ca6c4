#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "bench/report/formats.hpp"

namespace memstrata {
namespace {

Json to_list(const RankValues& values) {
  Json list = Json::array();
  for (const auto& value : values) list.push_back(value ? Json(*value) : Json());
  return list;
}

void add_spread(Json& entry, const Spread& spread) {
  Json problems = Json::array();
  for (const auto& [rank, status, message] : spread.problems) {
    problems.push_back({{"rank", rank}, {"status", status_name(status)}, {"message", message}});
  }
  entry["rank_values"] = to_list(spread.values);
  for (const auto& cause : rank_causes) {
    const auto found = spread.causes.find(cause.first);
    const auto matters = [&cause](const auto& value) { return value > cause.second; };
    if (found != spread.causes.end() && std::ranges::any_of(found->second, matters)) {
      entry["rank_" + found->first] = to_list(found->second);
    }
  }
  entry["outliers"] = spread.outliers;
  entry["rank_problems"] = std::move(problems);
}

Json to_entry(const Row& row, const std::string& time_unit) {
  const Case& source = *row.source;
  const bool aggregate = !row.statistic.empty();
  Json entry = {{"name", aggregate ? source.name + "_" + row.statistic : source.name},
                {"family_index", source.index},
                {"per_family_instance_index", 0},
                {"run_name", source.name},
                {"run_type", aggregate ? "aggregate" : "iteration"},
                {"repetitions", row.repetitions},
                {"threads", 1}};
  if (aggregate) {
    entry["aggregate_name"] = row.statistic;
    entry["aggregate_unit"] = row.is_relative() ? "percentage" : "time";
  } else {
    entry["repetition_index"] = row.repetition;
  }
  if (!source.label.empty()) entry["label"] = source.label;
  const Figure& figure = source.family->figure;
  entry.update({{"figure", figure.counter},
                {"figure_unit", figure.unit},
                {"figure_scale", figure.scale},
                {"figure_better", figure.better == Figure::Better::higher ? "higher" : "lower"}});

  // Google Benchmark's tools need a time in every row, and take no iterations for no result.
  const double scale = row.is_relative() ? 1 : units_per_second(time_unit);
  const auto time = [scale](double seconds) {
    return std::isfinite(seconds) ? seconds * scale : 0;
  };
  entry.update({{"iterations", row.iterations},
                {"real_time", time(row.seconds)},
                {"cpu_time", time(row.cpu_seconds)},
                {"time_unit", time_unit.empty() ? "ns" : time_unit}});
  if (row.status == Status::skipped) {
    entry.update({{"skipped", true}, {"skip_message", row.message}});
  } else if (row.status == Status::failed) {
    entry.update({{"error_occurred", true}, {"error_message", row.message}, {"verified", 0}});
  }
  for (const auto& [name, value] : row.counters) entry[name] = value;
  if (!row.bottleneck.empty()) entry["bottleneck"] = row.bottleneck;
  if (row.spread) add_spread(entry, *row.spread);
  return entry;
}

std::string csv_cell(const Json& value) {
  if (!value.is_string()) return value.dump();
  const auto& text = value.get_ref<const std::string&>();
  // A spreadsheet would run text that starts like a formula.
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace

std::string extension_of(const std::string& format) { return format == "console" ? "txt" : format; }

double units_per_second(const std::string& time_unit) {
  static const std::map<std::string, double> units = {
      {"", 1e9}, {"ns", 1e9}, {"us", 1e6}, {"ms", 1e3}, {"s", 1}};
  return units.at(time_unit);
}

std::string to_json(const Json& context, const std::vector<Row>& rows,
                    const std::string& time_unit) {
  // Row by row, since one tree of them all would take several times the memory of its text.
  std::string text = "{\n  \"context\": ";
  const auto append = [&text](const Json& value, std::string_view indent) {
    for (const char letter : value.dump(2, ' ', false, Json::error_handler_t::replace)) {
      text += letter;
      if (letter == '\n') text += indent;
    }
  };
  append(context, "  ");
  text += ",\n  \"benchmarks\": [";
  for (const Row& row : rows) {
    text += &row == rows.data() ? "\n    " : ",\n    ";
    append(to_entry(row, time_unit), "    ");
  }
  text += rows.empty() ? "]\n}\n" : "\n  ]\n}\n";
  return text;
}

std::string to_csv(const std::vector<Row>& rows, const std::string& time_unit) {
  // Google Benchmark's columns, then ours.
  std::vector<std::string> columns = {
      "name",           "iterations",       "real_time",        "cpu_time",
      "time_unit",      "bytes_per_second", "items_per_second", "label",
      "error_occurred", "error_message",    "skipped",          "skip_message",
      "verified"};
  std::set<std::string> counters;
  for (const Row& row : rows) {
    for (const auto& counter : row.counters) counters.insert(counter.first);
    if (!row.bottleneck.empty()) counters.insert("bottleneck");
  }
  for (const std::string& column : columns) counters.erase(column);
  columns.insert(columns.end(), counters.begin(), counters.end());

  std::string text;
  for (const std::string& column : columns) text += column + ',';
  text.back() = '\n';
  for (const Row& row : rows) {
    const Json entry = to_entry(row, time_unit);
    for (const std::string& column : columns) {
      text += (entry.contains(column) ? csv_cell(entry[column]) : "") + ',';
    }
    text.back() = '\n';
  }
  return text;
}

}  // namespace memstrata
