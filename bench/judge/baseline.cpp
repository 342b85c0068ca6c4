#include "bench/judge/baseline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <unordered_set>

#include "bench/judge/text.hpp"
#include "core/base/units.hpp"

namespace memstrata::judge {
namespace {

std::int64_t memory_of(const Run& run) {
  const double bytes = run.context["device_memory_bytes"].number().value_or(0);
  return static_cast<std::int64_t>(std::clamp(bytes, 0.0, 1e18));
}

bool has_less_memory(const Run& baseline, const Run& run) {
  return memory_of(run) < memory_of(baseline) / 10 * 9;
}

std::string loss_text(const CaseResult& expected, const Sample& before, const RankResult& rank,
                      double measured) {
  const Metric& metric = expected.metric;
  std::string text = fmt::format(
      "{} is {}, and {} was expected ({:+.1f}%)", metric.counter, quantity_text(measured, metric),
      quantity_text(before.median, metric), 100 * (measured / before.median - 1));
  const auto add_noise = [&text](const char* side, const std::optional<Sample>& sample) {
    const double noise = sample ? sample->noise.value_or(0) : 0;
    if (noise > 0) text += fmt::format("; {} varies by {:.1f}%", side, 100 * noise);
  };
  add_noise("the baseline", before);
  add_noise("this run", rank.sample);
  if (before.waited > disturbing_share) text += "; other work disturbed the baseline";
  if (rank.core_wait_fraction > disturbing_share) {
    text +=
        fmt::format("; it waited for a core {:.0f}% of the time", 100 * rank.core_wait_fraction);
  }
  if (rank.other_processes > 0) text += "; another process used the GPU";
  return text;
}

std::string status_text(const RankResult& rank) {
  return fmt::format("{}: {}", name_of(rank.status), rank.message);
}

// Both are then zero as far as the meter can tell.
bool both_within_uncertainty(const CaseResult& first, const CaseResult& second) {
  const auto is_within = [](const CaseResult& result) {
    return !result.credible() && result.counter("above_peak") == 0;
  };
  return is_within(first) && is_within(second);
}

// A throttled baseline expects too little. At the run's clock it could have been faster by the
// ratio of the two clocks, so a pass must hold against that too.
bool throttling_could_hide_loss(const CaseResult& expected, const Sample& before,
                                const CaseResult& found, const Sample& after, const Rules& rules) {
  const double throttled_clock = expected.median("running_clock_hz");
  const double clock = found.median("running_clock_hz");
  if (expected.median("throttled") <= 0 || throttled_clock <= 0 || clock <= throttled_clock)
    return false;
  const bool higher_is_better = expected.metric.higher_is_better;
  const double factor = higher_is_better ? clock / throttled_clock : throttled_clock / clock;
  const Sample unthrottled = moved_to(before, before.median * factor);
  return judge_samples(unthrottled, after, higher_is_better, rules).answer() != Answer::pass;
}

Check check_rank(const CaseResult& expected, std::optional<int> expected_rank,
                 const CaseResult& found, int rank, const BaselineRules& baseline_rules) {
  const RankResult& own = found.ranks.at(rank);
  const Rules rules = baseline_rules.for_cases(expected, own.sample ? own.sample->repetitions : 1);
  Check check{.expected = &expected,
              .found = &found,
              .rank = rank,
              .answer = Answer::regression,
              .tolerance = rules.tolerance,
              .expected_rank = expected_rank};
  const Sample before = expected.sample_of(expected_rank).value_or(Sample());
  if (own.status != Status::passed) {
    // A rank that stopped because another one failed has shown nothing.
    const bool stopped = own.status == Status::skipped && found.status == Status::failed &&
                         found.rank_problems.empty();
    if (stopped || own.skip_cause == SkipCause::process_limit) check.answer = Answer::cannot_tell;
    check.cause = status_text(own);
  } else if (expected.metric.counter != found.metric.counter) {
    check.cause =
        fmt::format("the metric was {} and is {}", expected.metric.counter, found.metric.counter);
  } else if (!own.sample) {
    check.cause = "it has no metric";
  } else {
    const Judgement judgement = judge_cases(expected, found, rules, rank, expected_rank);
    check.measured = own.sample->median;
    check.answer = both_within_uncertainty(expected, found) ? Answer::pass : judgement.answer();
    const bool could_hide_loss =
        check.answer == Answer::pass &&
        throttling_could_hide_loss(expected, before, found, *own.sample, rules);
    if (check.answer == Answer::pass && !could_hide_loss) return check;
    check.cause = loss_text(expected, before, own, own.sample->median);
    if (could_hide_loss) {
      check.answer = Answer::cannot_tell;
      check.cause += "; the baseline was throttled, which could hide a loss";
    } else if (judgement.change == Change::not_comparable) {
      check.cause += "; a metric is above the hardware's limit or within its own uncertainty";
    } else if (!judgement.interval) {
      check.cause += "; it ran once in both";
    }
  }
  return check;
}

Check check_absent(const CaseResult& expected, const Run& baseline, const Run& run) {
  // A limit of the process is no fault of the node, but memory that has gone is one.
  const bool limited = limit_changed_sizes(baseline, run);
  Check check{.expected = &expected,
              .answer = limited ? Answer::cannot_tell : Answer::regression,
              .cause = "it was not among the cases of this run"};
  if (has_less_memory(baseline, run)) {
    check.cause +=
        fmt::format("; default sizes follow the memory, which is {} here{} and was {}",
                    format_bytes(memory_of(run)), limited ? ", under a limit of the process," : "",
                    format_bytes(memory_of(baseline)));
  }
  return check;
}

// bench --expect records the measurement that left a case undecided, which may be a later one than
// the rows hold.
bool retry_left_it_open(const Run& run, const Check& check) {
  return check.measured &&
         std::ranges::any_of(run.undecided, [&check](const RecordedFinding& finding) {
           return finding.run_name == check.found->name && finding.rank == check.rank &&
                  finding.measured && finding.measured != check.measured;
         });
}

// The logarithm of the factor by which it is worse, and 0 if it has no metric.
double loss_of(const Check& check) {
  if (!check.measured) return 0;
  const double change = std::log(*check.measured) - std::log(check.expected_value());
  return check.expected->metric.higher_is_better ? -change : change;
}

double speed_of(const CaseResult& result, const Sample& sample) {
  return result.metric.higher_is_better ? sample.median : -sample.median;
}

// Pairs the cases of a run with those of a baseline, on whichever GPU they ran, and checks them.
class BaselineChecker {
 public:
  BaselineChecker(const Run& baseline, const Run& run, const BaselineRules& rules)
      : baseline_(baseline),
        run_(run),
        rules_(rules),
        host_threads_(setups_of(baseline).front().host_threads,
                      setups_of(run).front().host_threads) {}

  std::vector<Check> check() {
    const CaseList matches = match_cases(cases_of(baseline_), cases_of(run_));
    std::unordered_set<const CaseResult*> matched;
    for (std::size_t index = 0; index < matches.size(); ++index) {
      if (!baseline_.cases[index].sample || matches[index] == nullptr) continue;
      matched.insert(matches[index]);
      check_case(*matches[index], &baseline_.cases[index]);
    }
    for (const CaseResult& found : run_.cases) {
      if (!matched.contains(&found)) check_case(found, nullptr);
    }
    for (std::size_t index = 0; index < matches.size(); ++index) {
      const CaseResult& expected = baseline_.cases[index];
      if (!expected.sample || matches[index] != nullptr || covered_.contains(&expected)) continue;
      if (!was_left_out(expected)) checks_.push_back(check_missing(expected));
    }
    return std::move(checks_);
  }

 private:
  using Index = std::multimap<std::string, const CaseResult*>;

  // `namesake` is the baseline's case of the same name, or null.
  void check_case(const CaseResult& found, const CaseResult* namesake) {
    std::map<const CaseResult*, std::vector<std::optional<int>>> counterparts;
    for (int rank = 0; rank < std::ssize(found.ranks); ++rank) {
      const CaseResult* const expected = expected_for(found, rank, namesake);
      if (expected == nullptr) {
        if (found.ranks[rank].status != Status::failed) continue;
        checks_.push_back({.found = &found,
                           .rank = rank,
                           .answer = Answer::regression,
                           .cause = status_text(found.ranks[rank])});
        continue;
      }
      auto& ranks = counterparts[expected];
      if (ranks.empty()) ranks = counterpart_ranks(baseline_, *expected, run_);
      Check& check = checks_.emplace_back(check_rank(*expected, ranks[rank], found, rank, rules_));
      if (const std::string doubt = other_host_threads(found); check.measured && !doubt.empty()) {
        check.answer = Answer::cannot_tell;
        check.cause = doubt;
        check.measured.reset();
      } else if (check.answer == Answer::regression && retry_left_it_open(run_, check)) {
        check.answer = Answer::cannot_tell;
        check.cause += "; measuring it again did not confirm that";
      }
    }
  }

  // A link is held against the same link of the baseline, since slots and paths differ by design.
  const CaseResult* expected_for(const CaseResult& found, int rank, const CaseResult* namesake) {
    const Gpu* const gpu = run_.gpu_of(found, rank);
    const bool over_link = is_link(found.part);
    if (gpu == nullptr || (!over_link && (namesake != nullptr || !found.gpu))) return namesake;
    const auto in_same_place = [&](const CaseResult* other) {
      const Gpu* const other_gpu = baseline_.gpu_of(*other);
      return other_gpu != nullptr && other_gpu->place == gpu->place &&
             (!found.peer || found.peer == other->peer);
    };
    const bool by_place = has_places(run_, rank) && has_places(baseline_, 0);
    if (namesake != nullptr && (baseline_.used_mpi() || (by_place && in_same_place(namesake)))) {
      return namesake;
    }
    if (by_key_.empty()) build_indices();
    const auto first_of_model = [&](const Index& index, const std::string& key, const auto& fits) {
      for (auto [entry, end] = index.equal_range(key); entry != end; ++entry) {
        const bool same_model = baseline_.gpu_of(*entry->second)->model == gpu->model;
        if (same_model && fits(entry->second)) return entry->second;
      }
      return static_cast<const CaseResult*>(nullptr);
    };
    const CaseResult* expected = nullptr;
    if (by_place) {
      expected = first_of_model(by_key_, key_on_any_gpu(found), in_same_place);
      covered_.insert(expected);
    }
    if (expected == nullptr) expected = namesake;
    if (expected == nullptr) {
      expected =
          first_of_model(by_comparable_key_, comparable_key(found), [](auto*) { return true; });
      // Only its own GPU's case makes up for a case of the baseline's own GPU.
      if (expected != nullptr && !found.gpu && !expected->gpu && found.part == Part::peer_link) {
        covered_.insert(expected);
      }
    }
    return by_place || !over_link ? expected : link_in_any_place(found, *gpu, expected);
  }

  // Without places, a link is held against the same card's, or else against the slowest in its
  // state, or else against the slowest.
  const CaseResult* link_in_any_place(const CaseResult& found, const Gpu& gpu,
                                      const CaseResult* fallback) const {
    const auto distance = [&](const CaseResult* result) {
      const Gpu& other = *baseline_.gpu_of(*result);
      return std::tuple(
          other.uuid != gpu.uuid,
          other.link_width != gpu.link_width || other.link_generation != gpu.link_generation,
          speed_of(*result, *result->sample));
    };
    CaseList links;
    for (auto [entry, end] = by_comparable_key_.equal_range(comparable_key(found)); entry != end;
         ++entry) {
      if (baseline_.gpu_of(*entry->second)->model == gpu.model) links.push_back(entry->second);
    }
    return links.empty() ? fallback : std::ranges::min(links, {}, distance);
  }

  void build_indices() {
    for (const CaseResult& result : baseline_.cases) {
      if (!result.sample || baseline_.gpu_of(result) == nullptr) continue;
      by_key_.emplace(key_on_any_gpu(result), &result);
      by_comparable_key_.emplace(comparable_key(result), &result);
    }
  }

  // The cases on the host of a GPU follow its threads, and those on the GPU do not.
  std::string other_host_threads(const CaseResult& result) const {
    const auto [before, now] = host_threads_;
    if (!result.placed || before == now || before == 0 || now == 0) return "";
    return fmt::format("the baseline ran with {} on the host, and this run with {}",
                       counted(before, "thread"), now);
  }

  // Whether the case is one of a process that measures every GPU, and this run had them all, but
  // was told to measure one, or gave each to a rank.
  bool was_left_out(const CaseResult& expected) const {
    if (!names_gpus(expected) || std::ranges::any_of(run_.cases, names_gpus)) return false;
    if (run_.used_mpi()) return run_.ranks.front().ranks_on_host >= gpus_of_baseline();
    const auto picks_gpu = [](const Fact& word) { return word.text().starts_with("--device"); };
    return !sees_fewer_gpus() &&
           std::ranges::any_of(run_.context["command_line"].list(), picks_gpu);
  }

  static bool names_gpus(const CaseResult& result) {
    return result.gpu || result.axis("gpu") != nullptr || result.axis("traffic") != nullptr;
  }

  static bool needs_other_gpus(const CaseResult& result) {
    return names_gpus(result) || result.part == Part::peer_link;
  }

  double gpus_of_baseline() const {
    const auto described = std::ranges::count(baseline_.gpus, 0, &Gpu::rank);
    return baseline_.hosts.front().visible_gpus.value_or(static_cast<double>(described));
  }

  bool sees_fewer_gpus() const {
    const Reading visible = run_.hosts.front().visible_gpus;
    return visible && *visible < gpus_of_baseline();
  }

  // check_health names a host that has lost a GPU, and a job may be given fewer through no fault.
  Check check_missing(const CaseResult& expected) const {
    Check check = check_absent(expected, baseline_, run_);
    std::string excuse = other_host_threads(expected);
    if (needs_other_gpus(expected) && sees_fewer_gpus()) {
      excuse = "this run sees fewer GPUs than the baseline";
    } else if (run_.is_of_older_release && !baseline_.is_of_older_release &&
               (needs_other_gpus(expected) || expected.placed)) {
      excuse = "this run is of an older release than the baseline";
    }
    if (excuse.empty()) return check;
    check.answer = Answer::cannot_tell;
    check.cause += "; " + excuse;
    return check;
  }

  const Run& baseline_;
  const Run& run_;
  const BaselineRules& rules_;
  std::pair<int, int> host_threads_;  // These are the baseline's and the run's.
  Index by_key_;
  Index by_comparable_key_;
  std::unordered_set<const CaseResult*> covered_;  // A case of another name stands for these.
  std::vector<Check> checks_;
};

}  // namespace

double Check::expected_value() const {
  return expected == nullptr ? 0 : expected->sample_of(expected_rank).value_or(Sample()).median;
}

bool has_places(const Run& run, int rank) {
  const Host& host = run.hosts[run.ranks[rank].host_index];
  return !host.hides_gpus() || run.ranks[rank].ranks_on_host >= host.gpus;
}

std::vector<std::optional<int>> counterpart_ranks(const Run& baseline, const CaseResult& expected,
                                                  const Run& run) {
  std::vector<std::optional<int>> counterparts(run.ranks.size());
  if (!is_link(expected.part) || !baseline.used_mpi() || !run.used_mpi()) return counterparts;
  // The keys are the number of ranks on a host, and the place among them.
  std::map<std::pair<int, int>, std::vector<std::pair<double, int>>> by_place;
  for (const Rank& rank : baseline.ranks) {
    if (const std::optional<Sample>& sample = expected.ranks[rank.number].sample) {
      by_place[{rank.ranks_on_host, rank.place}].emplace_back(speed_of(expected, *sample),
                                                              rank.number);
    }
  }
  if (by_place.empty()) return counterparts;
  std::vector<std::pair<double, int>> middles;
  for (auto& [place, ranks] : by_place) {
    std::ranges::sort(ranks);
    middles.push_back(ranks[ranks.size() / 2]);
  }
  const int slowest = std::ranges::min(middles).second;
  for (const Rank& rank : run.ranks) {
    if (!has_places(run, rank.number) || !has_places(baseline, 0)) {
      counterparts[rank.number] = slowest;
      continue;
    }
    const auto found = by_place.find({rank.ranks_on_host, rank.place});
    if (found == by_place.end()) continue;
    counterparts[rank.number] = found->second[found->second.size() / 2].second;
  }
  return counterparts;
}

Rules BaselineRules::for_cases(const CaseResult& expected, int repetitions_of_run) const {
  const double fallback =
      default_tolerance.value_or(default_tolerance_of(expected, tolerance_of_others));
  Rules rules{tolerances.of(expected, fallback), assumed_noise};
  const bool both_ran_once = expected.repetitions == 1 && repetitions_of_run == 1;
  if (both_ran_once && judges_single_runs && !assumed_noise) rules.assumed_noise = 0;
  return rules;
}

bool limit_changed_sizes(const Run& baseline, const Run& run) {
  return run.context["memory_limited"].boolean().value_or(false) && has_less_memory(baseline, run);
}

Answer BaselineReport::answer() const {
  return obstacle || checks.empty() ? Answer::cannot_tell : checks.front().answer;
}

BaselineReport check_baseline(const Run& baseline, const Run& run, const BaselineRules& rules) {
  BaselineReport report{.checks = BaselineChecker(baseline, run, rules).check(),
                        .obstacle = why_not_comparable(baseline, run)};
  if (!run.complete()) report.obstacle = run.path + " is from an interrupted run";
  std::ranges::stable_sort(report.checks, std::greater(), [](const Check& check) {
    return std::pair(check.answer, loss_of(check));
  });
  return report;
}

}  // namespace memstrata::judge
