#include "bench/accept/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/base/units.hpp"

namespace memstrata::accept {
namespace {

using judge::Answer;
using judge::Source;
using Word = Verdict::Word;

// One part's repetitions of one test.
struct Trial {
  const Row* row;  // This is the row that stands for the case.
  const PartTest* test;
  judge::Sample sample;
  const Finding* finding = nullptr;  // This is null unless the baseline has the case.
  std::vector<Verdict> verdicts;

  const Case& planned() const { return *row->source; }
  double passing_tolerance() const { return test->wider_tolerance.value_or(test->tolerance); }
  std::optional<double> counter(const char* name) const {
    const auto found = row->counters.find(name);
    return found == row->counters.end() ? std::nullopt : std::optional(found->second);
  }
  const Figure& metric() const { return row->source->family->figure; }
  bool is_higher_better() const { return metric().better == Figure::Better::higher; }
};

judge::Sample sample_of(const std::vector<Row>& rows) {
  std::vector<double> values;
  for (const Row& row : rows) {
    if (row.statistic.empty())
      values.push_back(row.counters.at(row.source->family->figure.counter));
  }
  return judge::summarize(std::move(values));
}

std::string quantity(double value, const Figure& metric) {
  return format_number(value * metric.scale) + ' ' + metric.unit;
}

// Returns the ends of a copy between two GPUs.
std::optional<judge::PeerPath> ends_of(const Trial& trial) {
  const std::optional<Device>& gpu = trial.planned().plan.device;
  if (trial.test->part.kind != judge::Part::peer_link || !gpu || !gpu->peer) return {};
  return judge::PeerPath{gpu->ordinal, *gpu->peer};
}

std::string title_of(const Trial& trial) {
  std::string title = trial.test->test;
  const std::string& path = trial.planned().plan.path;
  if (const auto ends = ends_of(trial)) {
    title += fmt::format(" from GPU {} to GPU {}", ends->from, ends->to);
  }
  return path.empty() ? title : fmt::format("{} ({})", title, path);
}

std::string describe(const Trial& trial) {
  std::string text = title_of(trial) + ": " + quantity(trial.sample.median, trial.metric());
  for (const auto& [counter, limit] :
       {std::pair("peak_fraction", "peak"), std::pair("link_fraction", "link's rate")}) {
    if (const auto share = trial.counter(counter)) {
      text += fmt::format(", {:.0f}% of the {}", 100 * *share, limit);
    }
  }
  return text;
}

std::string describe_beside(const Trial& trial, const char* name, double other) {
  const Figure& metric = trial.metric();
  return fmt::format("{}, and {} {} ({:+.1f}% in speed)", describe(trial), name,
                     quantity(other, metric),
                     100 * (metric.oriented(trial.sample.median) / metric.oriented(other) - 1));
}

bool is_disturbed(const Trial& trial) { return trial.counter("disturbed") > 0; }

bool is_link(const Trial& trial) {
  const judge::Part kind = trial.test->part.kind;
  return kind == judge::Part::link || kind == judge::Part::peer_link;
}

// Returns whether a link is as fast as the same link of the baseline, and so as it was designed.
bool is_as_designed(const Trial& trial) {
  return is_link(trial) && trial.finding != nullptr &&
         trial.sample.median * (1 + trial.test->tolerance) >= trial.finding->expected;
}

Verdict verdict_on(const Trial& trial, Word word, const std::string& text,
                   const std::string& remark = "") {
  const NodePart& part = trial.test->part;
  const std::optional<int> gpu = trial.planned().gpu;
  return {gpu ? part_of_gpu(part.kind, *gpu) : part,
          word,
          {remark.empty() ? text : text + "; " + remark}};
}

// Trials with one key should perform alike: they are the same test, on GPUs of one model and over
// one kind of path. Where that kind is unknown, only a path's two directions are alike. A PCIe link
// in another state is not compared, since the checks on health decide whether that state is a
// fault.
auto comparable_key(const Trial& trial, const Machine& machine) {
  const Case& planned = trial.planned();
  std::string model;
  for (const Device& gpu : machine.all_gpus()) {
    if (gpu.ordinal == (planned.gpu ? planned.gpu : trial.test->part.gpu)) model = gpu.name;
  }
  std::pair<int, int> pair;
  if (const auto ends = ends_of(trial); ends && planned.plan.path.empty()) {
    pair = std::minmax(ends->from, ends->to);
  }
  return std::tuple(trial.test->test, model, planned.plan.path, pair,
                    trial.counter("link_generation"), trial.counter("link_width"));
}

std::vector<judge::Sample> samples_of_others(const Trial& trial,
                                             const std::vector<Trial*>& trials) {
  std::vector<judge::Sample> others;
  for (const Trial* other : trials) {
    if (other != &trial && !is_disturbed(*other)) others.push_back(other->sample);
  }
  // One slow GPU slows most of the paths of a small node, so the faster half is the measure.
  if (ends_of(trial)) {
    std::ranges::sort(others, std::greater(), &judge::Sample::median);
    others.resize((others.size() + 1) / 2);
  }
  return others;
}

// `trials` are all that are comparable, this one included.
Verdict judge_by_comparable_parts(const Trial& trial, const std::vector<Trial*>& trials) {
  if (trial.planned().shrunk_into_cache) {
    return verdict_on(trial, Word::not_measured, describe(trial),
                      "it shrank to fit the memory, so a cache holds part of it");
  }
  if (trials.size() == 1)
    return verdict_on(trial, Word::not_judged, describe(trial), "there is no comparable part");
  const std::vector<judge::Sample> others = samples_of_others(trial, trials);
  if (is_disturbed(trial) || others.empty())
    return verdict_on(trial, Word::cannot_tell, describe(trial), "other work disturbed the test");

  const auto [answer, typical] = judge::judge_among_peers(
      trial.sample, others, trial.is_higher_better(), trial.test->tolerance);
  const std::string text = describe_beside(trial, "comparable parts", typical);
  const auto undecided = [&](const std::string& why) {
    return verdict_on(trial, Word::cannot_tell, text, why);
  };
  if (trial.sample.repetitions < 3) return undecided("it takes three repetitions");
  if (trial.test->doubt) return undecided(*trial.test->doubt);
  if (answer == Answer::regression) return verdict_on(trial, Word::suspect, text);
  const judge::PeerJudgement lenient = judge::judge_among_peers(
      trial.sample, others, trial.is_higher_better(), trial.passing_tolerance());
  if (lenient.answer != Answer::pass) return undecided("the repetitions vary too much");
  // A link fails at both of its ends, so its two directions cannot vouch for each other.
  if (trial.test->part.kind == judge::Part::peer_link && trials.size() == 2) {
    return verdict_on(trial, Word::not_judged, describe(trial),
                      "only one other path is comparable");
  }
  return verdict_on(trial, Word::sound, text);
}

Verdict judge_by_baseline(const Trial& trial, const Finding& finding) {
  const std::string text = describe_beside(trial, "the baseline", finding.expected);
  const auto undecided = [&](const std::string& why) {
    return verdict_on(trial, Word::cannot_tell, text, why);
  };
  if (finding.answer == Answer::regression) return verdict_on(trial, Word::suspect, text);
  if (finding.answer == Answer::cannot_tell) return undecided("noise could explain that");
  if (trial.test->doubt) return undecided(*trial.test->doubt);
  // --tolerance may be wider than the loss of a channel, so the test's own tolerance must hold too.
  const double best = finding.passing_retry.value_or(trial.sample.median);
  const judge::Judgement strict = judge::judge_samples(
      judge::summarize({finding.expected}), judge::summarize({best}), trial.is_higher_better(),
      {.tolerance = trial.passing_tolerance(), .assumed_noise = 0});
  if (strict.answer() != Answer::pass) {
    return undecided(
        fmt::format("that is within --tolerance, but over {:g}%", 100 * trial.passing_tolerance()));
  }
  return verdict_on(trial, Word::sound, text,
                    finding.passing_retry
                        ? "measured again, it passed with " + quantity(best, trial.metric())
                        : "");
}

// Without a baseline, the hardware's limit must speak for a lone part, and for parts that agree.
Verdict with_limit(const Verdict& by_comparison, const Trial& trial, bool is_near_limit) {
  const bool knows_limit = trial.planned().plan.saturates &&
                           (trial.counter("peak_fraction") || trial.counter("link_fraction"));
  Verdict verdict = by_comparison;
  if (by_comparison.word == Word::not_judged && is_near_limit) {
    verdict = verdict_on(trial, Word::sound, describe(trial));
    verdict.source = Source::health;
  } else if (by_comparison.word == Word::sound && knows_limit && !is_near_limit) {
    verdict = verdict_on(trial, Word::cannot_tell, describe(trial),
                         "comparable parts are as far below their limit; give a baseline");
    verdict.source = Source::health;
  }
  return verdict;
}

// Returns the verdict on a test that has no metric to compare, or nothing if it has one.
std::optional<Verdict> judge_without_metric(const Trial& trial) {
  const Row& row = *trial.row;
  if (!trial.test->fault && row.status == Status::passed) return {};
  const bool is_suspect = trial.test->fault || row.status == Status::failed;
  Verdict verdict = verdict_on(trial, is_suspect ? Word::suspect : Word::not_measured,
                               trial.test->fault.value_or(title_of(trial) + ": " + row.message));
  verdict.source = trial.test->fault ? Source::topology : Source::failed;
  return verdict;
}

bool is_suspect(const Verdict& verdict) { return verdict.word == Word::suspect; }

// A slow GPU slows the paths to it too. This moves the suspicion on each of one test's copies to
// the GPU at fault, and adds that GPU to `blamed`.
void blame_gpus(const std::vector<Trial*>& copies, std::set<std::optional<int>>& blamed) {
  std::vector<judge::PeerPath> paths;
  for (const Trial* copy : copies) {
    paths.push_back(ends_of(*copy).value());
    paths.back().is_slow = std::ranges::any_of(copy->verdicts, is_suspect);
  }
  const std::vector<std::vector<int>> at_fault = judge::gpus_at_fault(paths);
  for (std::size_t p = 0; p < paths.size(); ++p) {
    if (!paths[p].is_slow) continue;
    Verdict verdict = *std::ranges::find_if(copies[p]->verdicts, is_suspect);
    copies[p]->verdicts.clear();
    for (const int gpu : at_fault[p]) {
      verdict.part = part_of_gpu(judge::Part::peer_link, gpu);
      copies[p]->verdicts.push_back(verdict);
      blamed.insert(gpu);
    }
  }
}

void blame_slow_paths(std::vector<Trial>& trials) {
  std::map<std::string, std::vector<Trial*>> copies_by_test;
  std::vector<Trial*> to_all_peers;
  for (Trial& trial : trials) {
    if (trial.test->part.kind != judge::Part::peer_link) continue;
    (ends_of(trial) ? copies_by_test[trial.test->test] : to_all_peers).push_back(&trial);
  }
  std::set<std::optional<int>> blamed;
  for (const auto& [test, copies] : copies_by_test) blame_gpus(copies, blamed);
  if (blamed.empty()) return;
  // Another GPU's copies to all of its peers include the slow paths, and so show nothing new.
  for (Trial* trial : to_all_peers) {
    std::erase_if(trial->verdicts,
                  [&blamed](const Verdict& verdict) { return !blamed.contains(verdict.part.gpu); });
  }
}

// Returns each case's trial, with the verdicts that do not depend on other parts.
std::vector<Trial> trials_of(const Results& results, const std::vector<PartTest>& tests,
                             const Findings* findings) {
  std::vector<Trial> trials;
  for (const std::vector<Row>& rows : results.rows) {
    const auto row = std::ranges::find_if(rows, &Row::stands_for_case);
    if (row == rows.end()) continue;
    Trial& trial = trials.emplace_back(Trial{&*row, &tests.at(row->source->request.value())});
    if (row->status == Status::passed) trial.sample = sample_of(rows);
    if (findings != nullptr) trial.finding = findings->of(row->source->name);
    if (trial.finding != nullptr) {
      Verdict verdict = judge_by_baseline(trial, *trial.finding);
      verdict.source = Source::baseline;
      if (trial.test->role == PartTest::Role::compared || is_suspect(verdict)) {
        trial.verdicts.push_back(verdict);
      }
    }
    if (trial.test->role == PartTest::Role::informs && row->status != Status::failed) continue;
    if (const auto verdict = judge_without_metric(trial)) trial.verdicts.push_back(*verdict);
  }
  return trials;
}

}  // namespace

std::vector<Verdict> judge_tests(const Results& results, const std::vector<PartTest>& tests,
                                 const std::set<std::string>& near_limit,
                                 const Findings* findings) {
  std::vector<Trial> trials = trials_of(results, tests, findings);
  std::map<decltype(comparable_key(trials[0], results.machine)), std::vector<Trial*>> comparable;
  for (Trial& trial : trials) {
    if (trial.test->role == PartTest::Role::compared && !judge_without_metric(trial)) {
      comparable[comparable_key(trial, results.machine)].push_back(&trial);
    }
  }
  for (const auto& [key, group] : comparable) {
    for (Trial* trial : group) {
      if (is_as_designed(*trial)) continue;
      Verdict verdict = judge_by_comparable_parts(*trial, group);
      if (trial->finding == nullptr) {
        verdict = with_limit(verdict, *trial, near_limit.contains(trial->planned().name));
      } else if (verdict.word == Word::not_judged ||
                 (verdict.word == Word::cannot_tell && is_link(*trial))) {
        // The baseline has judged the case, and the comparison adds nothing.
        continue;
      }
      trial->verdicts.push_back(verdict);
    }
  }
  blame_slow_paths(trials);
  std::vector<Verdict> verdicts;
  for (const Trial& trial : trials) {
    verdicts.insert(verdicts.end(), trial.verdicts.begin(), trial.verdicts.end());
  }
  return verdicts;
}

}  // namespace memstrata::accept
