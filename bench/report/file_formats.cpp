#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "bench/judge/text.hpp"
#include "bench/report/formats.hpp"
#include "core/base/text.hpp"

namespace memstrata {
namespace {

Json to_list(const RankValues& values) {
  Json list = Json::array();
  for (const auto& value : values) list.push_back(value ? Json(*value) : Json());
  return list;
}

void add_spread(Json& entry, const Spread& spread) {
  Json problems = Json::array();
  for (const auto& [rank, status, message, skip_cause] : spread.problems) {
    problems.push_back({{"rank", rank}, {"status", status_name(status)}, {"message", message}});
    if (status == Status::skipped) problems.back()["skip_cause"] = judge::name_of(skip_cause);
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

const char* part_name(const Case& source, const Counters& counters) {
  const auto counter = [&counters](const char* name) {
    return counters.contains(name) ? counters.at(name) : 0;
  };
  // A kernel that asks for far more bytes than DRAM carries is bound by the caches.
  const bool from_dram = 2 * counter("dram_bytes_per_second") > counter("bytes_per_second");
  const Part part = source.plan.part.value_or(from_dram ? Part::memory : Part::cores);
  if (part == Part::memory) return source.on_gpu ? "gpu_memory" : "socket_memory";
  if (part == Part::peer_link) return "peer_link";
  return part == Part::link ? "link" : "cores";
}

// Returns the keys by which a reader knows what the case is, without parsing its name.
Json describe_case(const Case& source, const Counters& counters, bool has_ranks) {
  constexpr std::array freedom_names = {"repeats", "amount", "amount", "choice", "cache"};
  Json keys = {{"family", source.family->name},
               {"axes", Json::object()},
               {"part", part_name(source, counters)}};
  for (const Axis& axis : axes_of(*source.family)) {
    if (!is_named(source.point, axis)) continue;
    const std::string name(axis.name);
    const auto* number = std::get_if<std::int64_t>(&source.point.at(axis));
    keys["axes"][name] = number != nullptr ? Json(*number) : Json(source.point.spelled(axis));
    const auto free = source.plan.free_axes.find(axis.name);
    if (free == source.plan.free_axes.end()) continue;
    const Freedom why = free->second;
    const bool is_amount = why == Freedom::amount || why == Freedom::streamed_amount;
    if (is_amount && source.shrunk_into_cache) continue;
    if (why == Freedom::streamed_amount && !counters.contains("dram_bytes_per_second")) continue;
    keys["free_axes"][name] = freedom_names.at(static_cast<std::size_t>(why));
  }
  const Plan& plan = source.plan;
  if (plan.device && !plan.native) keys["placed"] = true;
  if (source.gpu) keys["gpu"] = *source.gpu;
  // Under MPI, each rank has a peer and a path of its own.
  if (!has_ranks && plan.part == Part::peer_link && plan.device && plan.device->peer) {
    keys["peer"] = *plan.device->peer;
  }
  if (!has_ranks && !plan.path.empty()) keys["path"] = plan.path;
  if (plan.saturates) keys["saturates"] = true;
  return keys;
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
    entry.update({{"skipped", true},
                  {"skip_message", row.message},
                  {"skip_cause", judge::name_of(row.skip_cause)}});
  } else if (row.status == Status::failed) {
    entry.update({{"error_occurred", true}, {"error_message", row.message}, {"verified", 0}});
  }
  for (const auto& [name, value] : row.counters) entry[name] = value;
  if (!row.bottleneck.empty()) entry["bottleneck"] = row.bottleneck;
  if (!row.details.empty()) entry.update(Json::parse(row.details));
  if (row.spread) add_spread(entry, *row.spread);
  return entry;
}

// Tells the kind of an output from its start. CSV and tables do not say whether they are of a
// model, but bench-predict cannot read them either.
bool may_be(Output output, std::string_view start) {
  std::string text = lower_case(start);
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  const auto has = [&text](std::string_view part) { return text.find(part) != std::string::npos; };
  // Other files embed a result's context, so it must stand at the top. A BOM can precede it.
  const std::string_view top =
      std::string_view(text).substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
  const bool is_document =
      top.starts_with(R"({"context":{)") || top.starts_with(R"({"benchmarks":[)");
  if (is_document && has(R"("memstrata_format":)")) {
    if (has(R"("profiled":true)")) return false;
    if (has(R"("predicted":true)")) return output == Output::prediction;
    const bool is_model = has(R"("--suite=model")") || has(R"("--suite","model")") ||
                          has(R"("memstrata_suite":"model")");
    return output == (is_model ? Output::model : Output::result);
  }
  const std::string first_line = lower_case(start.substr(0, start.find('\n')));
  const bool is_csv = first_line.starts_with("name,iterations,real_time,cpu_time,time_unit,") &&
                      first_line.find(",skip_message,verified") != std::string::npos;
  const bool is_prediction = is_csv ? first_line.find(",predicted") != std::string::npos
                                    : first_line.starts_with("predicted, not measured");
  const bool is_table = start.substr(first_line.size()).starts_with("\nmemstrata ");
  return output == Output::prediction ? is_prediction : (is_csv || is_table) && !is_prediction;
}

std::string csv_cell(const Json& value) {
  if (!value.is_string()) return value.dump();
  const auto& text = value.get_ref<const std::string&>();
  std::string cell = "\"";
  for (const char letter : judge::csv_guarded(text)) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace

FileKind output_kind(Output output) {
  constexpr std::array descriptions = {"a result of bench", "a model of bench --suite=model",
                                       "a prediction of bench-predict"};
  return {descriptions.at(static_cast<std::size_t>(output)),
          [output](std::string_view start) { return may_be(output, start); }};
}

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
  Json description;
  const Case* described = nullptr;
  for (const Row& row : rows) {
    // A case's first row holds values, while its last rows hold only their deviations.
    if (std::exchange(described, row.source) != row.source)
      description = describe_case(*row.source, row.counters, row.spread.has_value());
    Json entry = to_entry(row, time_unit);
    entry.update(description);
    text += &row == rows.data() ? "\n    " : ",\n    ";
    append(entry, "    ");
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
