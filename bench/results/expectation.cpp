#include "bench/results/expectation.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <set>
#include <string_view>

#include "core/base/errors.hpp"

namespace memstrata {
namespace {

// Real files have five levels. Copying or freeing a far deeper one could overflow the stack.
constexpr int deepest = 32;

// The row that stands for its case: the only one, or the median of several.
bool stands_for_case(const Row& row) {
  return row.statistic == "median" || (row.statistic.empty() && row.repetitions == 1);
}

// Of a user's file, `name@digest`, only the digest says what was measured.
std::string without_file_names(std::string_view name) {
  std::string kept;
  std::size_t value = 0;  // where the axis' value starts in `kept`
  for (const char letter : name) {
    if (letter == '@') kept.resize(value);
    kept += letter;
    if (letter == ':') value = kept.size();
  }
  return kept;
}

std::optional<double> figure_of(const Row& row, const std::string& figure, std::size_t rank) {
  if (row.spread) return row.spread->values.at(rank);
  const auto found = row.counters.find(figure);
  return found == row.counters.end() ? std::nullopt : std::optional(found->second);
}

std::string why_absent(const Row& row, std::size_t rank) {
  if (!row.spread) return fmt::format("{}: {}", status_name(row.status), row.message);
  const auto& absences = row.spread->absences;
  const auto found = std::partition_point(absences.begin(), absences.end(),
                                          [rank](const auto& one) { return one.rank < rank; });
  if (found == absences.end() || found->rank != rank) return "it has no figure";
  return fmt::format("{}: {}", status_name(found->status), found->message);
}

}  // namespace

Expectation::Expectation(const std::string& path, double tolerance)
    : path_(path), tolerance_(tolerance) {
  try {
    std::ifstream file(path);
    if (!file) throw std::runtime_error(std::strerror(errno));
    read(Json::parse(file, [](int depth, Json::parse_event_t, const Json&) {
      if (depth > deepest)
        throw std::runtime_error(fmt::format("it nests beyond {} levels", deepest));
      return true;
    }));
  } catch (const Json::exception& error) {
    throw UsageError(
        fmt::format("--expect: {} is no JSON result of bench: {:.200}", path, error.what()));
  } catch (const std::exception& error) {
    throw UsageError(fmt::format("--expect: cannot use {}: {}", path, error.what()));
  }
}

void Expectation::read(const Json& document) {
  const Json& context = document.at("context");
  if (context.at("memstrata_format").get<int>() > format_version) {
    throw std::runtime_error("it has a newer format than this program knows");
  }
  if (!context.value("complete", true)) {
    throw std::runtime_error("its run was cut short, so it would expect too few cases");
  }
  device_name_ = context.value("gpu_name", context.at("device_name").get<std::string>());
  backend_ = context.at("backend");
  for (const Json& row : document.at("benchmarks")) {
    if (row.value("error_occurred", false)) {
      throw std::runtime_error("a case failed in it, and would go unchecked: " +
                               row.at("name").dump());
    }
    const bool stands = row.value("aggregate_name", "") == "median" || row.at("repetitions") == 1;
    const std::string figure = row.at("figure");
    if (!stands || !row.contains(figure)) continue;
    const double value = row.at(figure);
    if (value <= 0) throw std::runtime_error("a figure is not above 0: " + row.at("name").dump());
    cases_[row.at("run_name")] = {figure, value};
  }
  if (cases_.empty()) throw std::runtime_error("no case passed in it");
}

std::string Expectation::warnings(const std::vector<Rank>& roster,
                                  const std::string& backend) const {
  std::string text;
  std::set<std::string> named = {device_name_, ""};
  for (std::size_t rank = 0; rank < roster.size(); ++rank) {
    if (!named.insert(roster[rank].device_name).second) continue;
    text += fmt::format("bench: warning: {} is from another kind of device, {}; {} is {}\n", path_,
                        device_name_, name_rank(roster, rank), roster[rank].device_name);
  }
  if (backend == backend_) return text;
  return text + fmt::format("bench: warning: {} is from the {} backend, and this is {}\n", path_,
                            backend_, backend);
}

Json Expectation::misses(const std::vector<Row>& rows, const std::vector<Rank>& roster) const {
  std::map<std::string, const Row*> results;
  for (const Row& row : rows) {
    if (!stands_for_case(row)) continue;
    results[row.source->name] = &row;
    results.emplace(without_file_names(row.source->name), &row);
  }
  Json misses = Json::array();
  for (const auto& [name, expected] : cases_) {
    const auto found = results.find(results.contains(name) ? name : without_file_names(name));
    // A case that no rank was given is one miss.
    for (std::size_t rank = 0; rank < (found == results.end() ? 1 : roster.size()); ++rank) {
      Json miss = {{"case", name},
                   {"rank", rank},
                   {"host", roster[rank].host},
                   {"figure", expected.figure},
                   {"expected", expected.value}};
      std::string cause = "it was not among the cases of this run";
      if (found != results.end()) {
        if (const auto value = figure_of(*found->second, expected.figure, rank)) {
          const double change = *value / expected.value - 1;
          if ((higher_is_better(expected.figure) ? -change : change) <= tolerance_) continue;
          miss["measured"] = *value;
          cause = fmt::format("{} is {:.4g}, and {:.4g} was expected ({:+.1f}%)", expected.figure,
                              *value, expected.value, 100 * change);
        } else {
          cause = why_absent(*found->second, rank);
        }
      }
      miss["text"] = fmt::format("{}: {}: {}", name, name_rank(roster, rank), cause);
      misses.push_back(std::move(miss));
    }
  }
  return misses;
}

}  // namespace memstrata
