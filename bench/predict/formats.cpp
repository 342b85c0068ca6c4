#include "bench/predict/prediction.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/predict/suite.hpp"
#include "bench/report/formats.hpp"
#include "bench/results/build_info.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "kernels/common/indexed/axes.hpp"

namespace memstrata::predict {
namespace {

// The model's context describes the machine. The keys that describe its run are replaced.
Json context_of(const Prediction& prediction, const Options& options) {
  const ModelFile& model = prediction.model;
  Json context = shareable_context(Json::parse(model.context.to_json()));
  context.erase("memstrata_suite");
  context.erase("memstrata_run_id");
  context.update({{"predicted", true},
                  {"model_file", model.name},
                  {"model_date", model.context["date"].text()},
                  {"date", date_now()},
                  {"memstrata_version", build_info::version},
                  {"memstrata_commit", build_info::commit},
                  {"seed", options.seed}});
  if (prediction.report) context["advice"] = prediction.report->description;
  return context;
}

// Returns text such as "NVIDIA H100 80GB HBM3, cuda backend".
std::string machine_text(const Machine& machine) {
  std::string text = fmt::format("{}, {} backend", machine.device.name, machine.backend);
  if (!machine.device.is_gpu) {
    text += fmt::format(", {} thread{}", machine.threads, machine.threads == 1 ? "" : "s");
  }
  return printable(text);
}

// Machines get different numbers of copies, so only the amounts of one copy can be compared.
Row for_console(Row row) {
  // These counters would make the table too wide.
  for (const char* counter : {"dram_bytes_per_second", "flops_per_second", "peak_fraction"}) {
    if (counter != row.source->family->figure.counter) row.counters.erase(counter);
  }
  if (!row.counters.contains("seconds_per_copy")) return row;
  for (auto& [name, value] : row.counters) {
    if (name.ends_with("_per_pass") || name.ends_with("_traffic_bytes") || name == "joules") {
      value /= row.source->point.number<double>(indexed::axis::copies);
    }
  }
  return row;
}

std::string console_text(const Prediction& prediction, const Options& options) {
  const model::Rates& rates = prediction.model.rates;
  std::string text = fmt::format(
      "Predicted, not measured, for {}, from {}\n"
      "In the validation, nine in ten measured times lay between low and high.\n",
      machine_text(rates.machine), prediction.model.name);
  if (!rates.is_gpu()) text += "A prediction for a CPU is rough. Measure before you rely on it.\n";
  if (rates.is_gpu() && !rates.gpu.is_complete) {
    text += "That model lacks some of today's rates, so the range is wider than with a new one.\n";
  }
  if (prediction.report) return text + prediction.report->text;
  if (!rates.idle_watts) text += "That model has no energies, so there are no joules.\n";
  std::vector<Row> rows;
  std::ranges::transform(prediction.rows, std::back_inserter(rows), for_console);
  if (std::ranges::any_of(
          rows, [](const Row& row) { return row.counters.contains("seconds_per_copy"); })) {
    text += "Times, joules and bytes are for one copy of the matrix.\n";
  }
  return text + to_tables(rows, rates.machine, {options.time_unit});
}

// Holds one case's row on each machine, or null where a machine has no such case.
using Line = std::vector<const Row*>;

// Default sizes differ between machines, and so do the cases' names. So cases are matched by their
// position among those of one point of the user's sweep. They are matched by name if a filter, or a
// sweep up to the device's size, leaves each machine other cases.
std::vector<Line> lines_of(const std::vector<Prediction>& predictions, bool filtered) {
  using SweepPoint = std::pair<const Family*, std::optional<std::size_t>>;
  std::map<SweepPoint, std::vector<int>> counts;
  for (std::size_t column = 0; column < predictions.size(); ++column) {
    for (const Case& planned : predictions[column].cases) {
      const SweepPoint point(planned.family, planned.sweep_point);
      ++counts.try_emplace(point, predictions.size()).first->second[column];
    }
  }
  std::map<std::pair<SweepPoint, std::string>, std::size_t> line_numbers;
  std::vector<Line> lines;
  for (std::size_t column = 0; column < predictions.size(); ++column) {
    std::map<SweepPoint, int> seen;
    for (const Row& row : predictions[column].rows) {
      const SweepPoint point(row.source->family, row.source->sweep_point);
      const std::vector<int>& each = counts.at(point);
      const bool by_position = !filtered && std::ranges::min(each) == std::ranges::max(each);
      const std::string key = by_position ? std::to_string(seen[point]++) : row.source->name;
      const auto [number, is_new] = line_numbers.try_emplace({point, key}, lines.size());
      if (is_new) lines.emplace_back(predictions.size());
      lines[number->second][column] = &row;
    }
  }
  return lines;
}

// Names the line's case by the axes on which the machines agree.
std::string name_of(Line line) {
  std::erase(line, nullptr);
  const Case& first = *line.front()->source;
  std::string name = first.family->name;
  for (const Axis& axis : first.family->axes) {
    const auto agrees = [&](const Row* row) {
      const Point& point = row->source->point;
      return point.has(axis) && point.at(axis) == first.point.at(axis);
    };
    if (first.point.has(axis) && std::ranges::all_of(line, agrees)) {
      name += fmt::format(" {}={}", axis.name, first.point.displayed(axis));
    }
  }
  return name;
}

std::string cell_of(const Row* row) {
  if (row == nullptr || row->status != Status::passed) return "-";
  const Counters& counters = row->counters;
  std::string rate = format_number(counters.at("items_per_second") / 1e9);
  if (!counters.contains("joules_per_item")) return rate;
  return fmt::format("{} ({})", rate, format_number(counters.at("joules_per_item") * 1e9));
}

}  // namespace

std::string prediction_text(const Prediction& prediction, const std::string& format,
                            const Options& options) {
  if (format == "console") return console_text(prediction, options);
  if (format == "csv") return to_csv(prediction.rows, options.time_unit);
  return to_json(context_of(prediction, options), prediction.rows, options.time_unit);
}

std::string machines_table(const std::vector<Prediction>& predictions, const Options& options) {
  std::vector<std::vector<std::string>> cells = {{"case"}};
  for (const Prediction& prediction : predictions) cells[0].push_back(prediction.model.name);
  for (const Line& line : lines_of(predictions, !options.filter.empty())) {
    cells.push_back({name_of(line)});
    for (const Row* row : line) cells.back().push_back(cell_of(row));
  }
  return "Machines: 10^9 items a second (and nJ an item), since their sizes may differ\n" +
         align_columns(cells, 'l' + std::string(predictions.size(), 'r'), "  ");
}

}  // namespace memstrata::predict
