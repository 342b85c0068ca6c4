#include "bench/judge/folding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "core/base/statistics.hpp"

namespace memstrata::judge {
namespace {

using RankValues = std::vector<std::optional<double>>;

SkipCause skip_cause_of(const Node& entry) {
  return enum_named(text_field(entry, "skip_cause", ""), SkipCause::unsupported,
                    SkipCause::unknown);
}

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

void read_description(CaseResult& result, const Node& row) {
  if (row["axes"].is_null()) return;
  result.family = text_field(row, "family");
  result.part = enum_named(text_field(row, "part"), Part::cores, Part::cores);
  result.placed = flag_field(row, "placed");
  result.gpu = ordinal_in(field_of(row, "gpu", Node::Kind::whole).to_fact());
  result.peer = ordinal_in(field_of(row, "peer", Node::Kind::whole).to_fact());
  result.path = text_field(row, "path", "");
  result.saturates = flag_field(row, "saturates");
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

std::uint32_t to_mask(double number) {
  return static_cast<std::uint32_t>(std::fmod(std::max(number, 0.0), 0x1p32));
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

// Empty if the row has no such list.
RankValues by_rank(const Node& row, std::string_view key, std::size_t ranks) {
  const std::span<const Node> list = list_field(row, key);
  if (!list.empty() && list.size() != ranks) {
    throw Malformed(fmt::format("it has {} {} for {} ranks", list.size(), key, ranks));
  }
  RankValues values;
  values.reserve(list.size());
  for (const Node& value : list) {
    if (!value.is_null() && !value.number()) {
      throw Malformed(fmt::format("'{}' holds something that is not a number", key));
    }
    values.push_back(value.number());
  }
  return values;
}

int rank_number(const Node& number, const char* key, std::size_t ranks) {
  if (number.kind != Node::Kind::whole || number.whole < 0 ||
      static_cast<std::size_t>(number.whole) >= ranks) {
    throw Malformed(fmt::format("'{}': the context has no rank {}", key,
                                number.to_fact().to_json().substr(0, 20)));
  }
  return static_cast<int>(number.whole);
}

void read_rank_problems(CaseResult& result, const Node& row) {
  const std::span<const Node> problems = list_field(row, "rank_problems");
  for (std::size_t rank = 0; rank < result.ranks.size(); ++rank) {
    RankResult& own = result.ranks[rank];
    if (result.status == Status::passed || (!problems.empty() && own.mean)) continue;
    // A failure that names no rank is that of rank 0, which writes such a row when it is aborted.
    const bool failed = result.status == Status::failed && problems.empty() && rank == 0;
    own.status = failed ? Status::failed : Status::skipped;
    own.message = result.message;
    own.skip_cause = result.skip_cause;
    own.mean.reset();
  }
  for (const Node& entry : problems) {
    const RankProblem& problem = result.rank_problems.emplace_back(
        RankProblem{rank_number(entry["rank"], "rank_problems", result.ranks.size()),
                    text_field(entry, "status"), text_field(entry, "message", "")});
    RankResult& own = result.ranks[problem.rank];
    own.status = problem.status == "skipped" ? Status::skipped : Status::failed;
    own.message = problem.message;
    own.skip_cause = skip_cause_of(entry);
  }
}

void read_ranks(CaseResult& result, const CaseRows& rows, std::size_t ranks) {
  const Node& middle = rows.for_ranks(rows.median);
  const Node& average = rows.for_ranks(rows.mean);
  const RankValues means = by_rank(average, "rank_values", ranks);
  const RankValues waits = by_rank(middle, "rank_core_wait_fraction", ranks);
  const RankValues others = by_rank(middle, "rank_other_processes", ranks);
  const RankValues masks = by_rank(middle, "rank_throttle_reasons", ranks);
  result.ranks.resize(ranks);
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    const auto own_or_common = [&](const RankValues& values, std::string_view counter) {
      return values.empty() ? result.median(counter) : values[rank].value_or(0);
    };
    RankResult& own = result.ranks[rank];
    if (!means.empty()) {
      own.mean = means[rank];
    } else if (result.counters.contains(result.metric.counter)) {
      own.mean = result.counter(result.metric.counter);
    }
    own.core_wait_fraction = own_or_common(waits, "core_wait_fraction");
    own.other_processes = own_or_common(others, "other_processes");
    if (!masks.empty()) own.throttle_reasons = to_mask(masks[rank].value_or(0));
  }
  for (const Node& number : list_field(average, "outliers")) {
    result.outliers.push_back(rank_number(number, "outliers", ranks));
  }
  read_rank_problems(result, average);
}

bool all_positive(const std::vector<double>& values) {
  return !values.empty() && std::ranges::min(values) > 0;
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

void add_rank_samples(CaseResult& result, const CaseRows& rows) {
  const std::size_t ranks = result.ranks.size();
  const RankValues medians = by_rank(rows.for_ranks(rows.median), "rank_values", ranks);
  std::vector<RankValues> repetitions;
  repetitions.reserve(rows.repetitions.size());
  for (const Node* row : rows.repetitions) {
    repetitions.push_back(by_rank(*row, "rank_values", ranks));
  }
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    RankResult& own = result.ranks[rank];
    if (own.status != Status::passed) continue;
    std::vector<double> values;
    values.reserve(repetitions.size());
    for (const RankValues& repetition : repetitions) {
      if (!repetition.empty()) values.push_back(repetition[rank].value_or(0));
    }
    if (medians.empty()) {
      own.sample = result.sample;
    } else if (const double middle = medians[rank].value_or(0); middle <= 0) {
      continue;
    } else if (all_positive(values)) {
      own.sample = summarize(values);
    } else {
      own.sample = moved_to(result.sample.value_or(summarize({middle})), middle);
    }
    if (own.sample) own.sample->waited = waiting_share(own.core_wait_fraction, own.other_processes);
  }
}

// Where the rows tell only that the case was throttled, the slowest rank is taken for the one.
void attribute_throttling(CaseResult& result) {
  if (result.ranks.front().throttle_reasons || result.counter("throttled") <= 0) return;
  const double sign = result.metric.higher_is_better ? 1 : -1;
  const auto slowest = std::ranges::min_element(result.ranks, {}, [sign](const RankResult& rank) {
    return rank.sample ? sign * rank.sample->median : std::numeric_limits<double>::infinity();
  });
  const std::uint32_t mask = to_mask(result.counter("throttle_reasons"));
  slowest->throttle_reasons = mask != 0 ? mask : unknown_throttle_reason;
}

}  // namespace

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
    const std::string mark = run.predicted() ? "predicted" : "verified";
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
  attribute_throttling(result);
  const double sign = result.metric.higher_is_better ? 1 : -1;
  std::ranges::stable_sort(result.outliers, {},
                           [&](int rank) { return sign * result.ranks[rank].mean.value_or(0); });
}

}  // namespace memstrata::judge
