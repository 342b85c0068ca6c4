#include "bench/judge/folding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "core/base/statistics.hpp"

namespace memstrata::judge {
namespace {

Metric metric_of(const Node& row) {
  Metric metric{.counter = text_field(row, "figure"), .unit = "", .scale = 0};
  if (row["figure_unit"].is_null()) return metric;
  metric.unit = text_field(row, "figure_unit");
  metric.scale = number_field(row, "figure_scale").value_or(0);
  if (metric.scale <= 0) throw Malformed("'figure_scale' is missing or is not a number above 0");
  const std::string better = text_field(row, "figure_better");
  if (better != "higher" && better != "lower") {
    throw Malformed("'figure_better' is neither higher nor lower");
  }
  metric.higher_is_better = better == "higher";
  return metric;
}

void read_cpu_pairs(CaseResult& result, const Node& row) {
  std::map<std::int64_t, int> places;
  for (const Node& cpu : list_field(row, "sampled_cpus")) {
    const auto number = ordinal_in(cpu.to_fact());
    if (!number || !places.emplace(*number, static_cast<int>(places.size())).second) {
      throw Malformed("'sampled_cpus' is not a list of different CPU numbers");
    }
    result.sampled_cpus.push_back(*number);
  }
  const auto is_sampled = [&places](const Node& cpu) {
    return cpu.kind == Node::Kind::whole && places.contains(cpu.whole);
  };
  for (const Node& pair : list_field(row, "pair_latencies_ns")) {
    const std::span<const Node> fields = pair.children();
    if (fields.size() != 3 || !is_sampled(fields[0]) || !is_sampled(fields[1]) ||
        fields[2].number().value_or(0) <= 0) {
      throw Malformed("'pair_latencies_ns' has an entry that is not two sampled CPUs and a time");
    }
    result.pair_latencies.push_back(
        {places[fields[0].whole], places[fields[1].whole], fields[2].real});
  }
}

void read_description(CaseResult& result, const Node& row) {
  if (row["axes"].is_null()) return;
  result.family = text_field(row, "family");
  result.part = enum_named(text_field(row, "part"), Part::cores, Part::cores);
  result.placed = flag_field(row, "placed");
  result.gpu = ordinal_in(field_of(row, "gpu", Node::Kind::whole).to_fact());
  result.peer = ordinal_in(field_of(row, "peer", Node::Kind::whole).to_fact());
  result.path = text_field(row, "path", "");
  result.saturates = flag_field(row, "saturates");
  result.bottleneck = text_field(row, "bottleneck", "");
  result.level = text_field(row, "limit_level", "");
  for (const Node& remark : list_field(row, "remarks")) {
    result.remarks.push_back(printable_copy(remark.text));
  }
  read_cpu_pairs(result, row);
  std::map<std::string_view, Freedom> freedoms;
  for (const Node& why : object_field(row, "free_axes")) {
    freedoms[why.key] = enum_named(why.text, Freedom::cache, Freedom::fixed);
  }
  for (const Node& value : object_field(row, "axes")) {
    AxisValue axis{printable_copy(value.key), printable_copy(value.text), freedoms[value.key]};
    if (value.kind == Node::Kind::whole) {
      axis.value = value.whole;
    } else if (value.kind != Node::Kind::text) {
      throw Malformed(
          fmt::format("'axes' has a {} that is neither a whole number nor text", axis.name));
    }
    result.axes.push_back(std::move(axis));
  }
}

CaseResult::Counters numbers_of(const Node& row) {
  CaseResult::Counters numbers;
  for (const Node& field : row.children()) {
    if (field.is_number()) numbers.emplace(printable_copy(field.key), field.real);
  }
  return numbers;
}

// One number of the rows that have it.
struct Column {
  std::string_view key;
  double sum = 0;
  int count = 0;
  std::vector<double> values;  // Empty unless they were asked for.
};

template <class Wanted>
std::vector<Column> columns_of(const std::vector<const Node*>& rows, const Wanted& wants_values) {
  std::vector<Column> columns;
  columns.reserve(rows.front()->size);
  // Rows nearly always have their keys in one order, so this is filled only once one does not.
  std::unordered_map<std::string_view, std::size_t> places;
  std::size_t indexed = 0;
  for (const Node* row : rows) {
    std::size_t place = 0;
    for (const Node& field : row->children()) {
      if (!field.is_number()) continue;
      if (row != rows.front() && (place >= columns.size() || columns[place].key != field.key)) {
        for (; indexed < columns.size(); ++indexed) places.emplace(columns[indexed].key, indexed);
        place = places.try_emplace(field.key, columns.size()).first->second;
      }
      if (place == columns.size()) columns.push_back({.key = field.key});
      Column& column = columns[place++];
      column.sum += field.real;
      ++column.count;
      if (wants_values(field.key)) column.values.push_back(field.real);
    }
  }
  return columns;
}

void fold_repetitions(CaseResult& result, const CaseRows& rows) {
  const bool needs_medians = rows.median == nullptr && rows.repetitions.size() > 1;
  const auto wants_values = [&](std::string_view key) {
    return needs_medians || key == result.metric.counter || key == "throttle_reasons";
  };
  for (const auto& [key, sum, count, values] : columns_of(rows.repetitions, wants_values)) {
    double folded = sum / count;
    if (!std::isfinite(folded)) throw Malformed(fmt::format("'{}' sums to beyond 1e308", key));
    if (key == "throttle_reasons") {
      std::uint32_t all = 0;
      for (const double mask : values) all |= to_mask(mask);
      folded = all;
    }
    result.counters.emplace(printable_copy(key), folded);
    if (needs_medians) result.medians.emplace(printable_copy(key), median(values));
    if (key == result.metric.counter) result.values = values;
  }
  result.repetitions = std::max(static_cast<int>(result.values.size()), 1);
  if (result.repetitions > 1) result.deviation = standard_deviation(result.values);
}

void fold_aggregates(CaseResult& result, const CaseRows& rows) {
  if (rows.mean == nullptr) throw Malformed("it has neither repetitions nor their mean");
  result.counters = numbers_of(*rows.mean);
  result.repetitions = static_cast<int>(std::clamp<std::int64_t>(
      whole_field(*rows.mean, "repetitions"), 1, std::numeric_limits<int>::max()));
  if (result.repetitions > 1 && rows.stddev != nullptr) {
    result.deviation = (*rows.stddev)[result.metric.counter].number();
  }
}

// A profile's row sums many calls, whose spread is all that is known of its noise.
void take_calls_as_repetitions(CaseResult& result) {
  const double calls = result.counter("calls");
  if (calls < 2 || !result.counters.contains("call_cv")) return;
  result.values.clear();
  result.repetitions = static_cast<int>(std::min(calls, 1e9));
  result.deviation = result.counter("call_cv") * result.counter(result.metric.counter);
}

// Returns the relative standard deviation that the repetitions would have had without waiting.
std::optional<double> noise_without_waiting(const CaseResult& result, const CaseRows& rows) {
  std::vector<double> alone;
  for (const Node* row : rows.repetitions) {
    const auto value = (*row)[result.metric.counter].number();
    const auto waited = (*row)["core_wait_fraction"].number();
    if (!value || !waited) return std::nullopt;
    alone.push_back(*value * undisturbed_factor(*waited, result.metric.higher_is_better));
  }
  return summarize(alone).noise;
}

std::optional<Sample> sample_of_case(const CaseResult& result, const CaseRows& rows) {
  const double middle = result.median(result.metric.counter);
  const double average = result.counter(result.metric.counter);
  if (middle <= 0 || average <= 0) return std::nullopt;
  Sample sample;
  if (all_positive(result.values)) {
    sample = moved_to(summarize(result.values), middle);
    if (const auto alone = noise_without_waiting(result, rows); alone && sample.noise) {
      sample.noise = std::min(*sample.noise, *alone);
    }
  } else {
    // Of five normal values, the extremes lie about one deviation out, and the next ones half of
    // it.
    sample = summarize({middle});
    sample.repetitions = result.repetitions;
    if (result.deviation) sample.noise = std::clamp(*result.deviation / average, 0.0, 100.0);
    const double step = std::exp(sample.noise.value_or(0) / 2);
    sample.low /= step;
    sample.high *= step;
    sample.least /= step * step;
    sample.most *= step * step;
  }
  sample.waited =
      waiting_share(result.median("core_wait_fraction"), result.median("other_processes"));
  return sample;
}

}  // namespace

SkipCause skip_cause_of(const Node& entry) {
  return enum_named(text_field(entry, "skip_cause", ""), SkipCause::unsupported,
                    SkipCause::unknown);
}

std::uint32_t to_mask(double number) {
  return static_cast<std::uint32_t>(std::fmod(std::max(number, 0.0), 0x1p32));
}

bool all_positive(const std::vector<double>& values) {
  return !values.empty() && std::ranges::min(values) > 0;
}

void CaseRows::add(const Node& row) {
  if (first == nullptr) first = &row;
  if (failed == nullptr && flag_field(row, "error_occurred")) failed = &row;
  if (skipped == nullptr && flag_field(row, "skipped")) skipped = &row;
  if (field_of(row, "run_type", Node::Kind::text).text != "aggregate") {
    repetitions.push_back(&row);
    return;
  }
  const std::string_view statistic = field_of(row, "aggregate_name", Node::Kind::text, true).text;
  if (statistic == "mean") mean = &row;
  if (statistic == "median") median = &row;
  if (statistic == "stddev") stddev = &row;
}

const Node& CaseRows::for_ranks(const Node* aggregate) const {
  if (failed != nullptr) return *failed;
  return aggregate != nullptr ? *aggregate : *first;
}

CaseResult fold_rows(const CaseRows& rows, const Run& run) {
  CaseResult result;
  result.name = rows.name;
  result.label = text_field(*rows.first, "label", "");
  result.metric = metric_of(*rows.first);
  read_description(result, *rows.first);
  for (const Node* row : rows.repetitions) number_field(*row, result.metric.counter);
  for (const Node* row : {rows.mean, rows.median, rows.stddev}) {
    if (row != nullptr) number_field(*row, result.metric.counter);
  }

  if (rows.failed != nullptr) {
    result.status = Status::failed;
    result.message = text_field(*rows.failed, "error_message", "");
  } else if (rows.skipped != nullptr) {
    result.status = Status::skipped;
    result.message = text_field(*rows.skipped, "skip_message", "");
    result.skip_cause = skip_cause_of(*rows.skipped);
  } else {
    rows.repetitions.empty() ? fold_aggregates(result, rows) : fold_repetitions(result, rows);
    if (rows.median != nullptr) result.medians = numbers_of(*rows.median);
    if (run.is_profile()) take_calls_as_repetitions(result);
    const char* const unverified = run.predicted() ? "predicted" : "profiled";
    const std::string mark = run.predicted() || run.is_profile() ? unverified : "verified";
    if (result.counter(mark) != 1) {
      result.status = Status::failed;
      result.message = "it was not " + mark;
      result.counters.clear();
      result.medians.clear();
      result.values.clear();
    }
  }
  read_ranks(result, rows, run.ranks.size());
  return result;
}

void add_samples(CaseResult& result, const CaseRows& rows) {
  result.sample = sample_of_case(result, rows);
  add_rank_samples(result, rows);
  if (result.limit || !result.saturates || !result.is_rate()) return;
  const double share = result.counter(is_link(result.part) ? "link_fraction" : "peak_fraction");
  if (share > 0) result.limit = result.counter(result.metric.counter) / share;
}

}  // namespace memstrata::judge
