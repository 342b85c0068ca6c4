#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>
#include <unordered_map>

#include "bench/compare/formats.hpp"
#include "core/base/statistics.hpp"

namespace memstrata::compare {
namespace {

using judge::CaseList;
using judge::CaseResult;
using judge::Change;
using judge::number_text;
using judge::Status;
using PairList = std::vector<const Pair*>;

constexpr std::size_t most_listed = 12;
// With more unmatched cases than this, the files are of different suites.
constexpr std::size_t most_unmatched = 100;

// Returns the items by their keys, which stand in the order in which they first appear.
template <class Item, class KeyOf>
auto grouped(const std::vector<Item>& items, const KeyOf& key_of) {
  std::vector<std::pair<std::string, std::vector<Item>>> groups;
  std::unordered_map<std::string, std::size_t> places;
  for (const Item& item : items) {
    const auto [place, is_new] = places.try_emplace(key_of(*item), groups.size());
    if (is_new) groups.emplace_back(place->first, std::vector<Item>());
    groups[place->second].second.push_back(item);
  }
  return groups;
}

template <class Keeps>
PairList pairs_where(const Comparison& comparison, const Keeps& keeps) {
  PairList kept;
  for (const Pair& pair : comparison.pairs) {
    if (keeps(pair)) kept.push_back(&pair);
  }
  return kept;
}

bool skipped_in_both(const Pair& pair) {
  return pair.before->status == Status::skipped && pair.after->status == Status::skipped;
}

std::string metric_text(const std::optional<judge::Sample>& sample, const CaseResult& result) {
  return sample ? judge::quantity_text(sample->median, result.metric) : "";
}

std::string range_text(double low, double high) {
  return number_text(low, 3) + " to " + number_text(high, 3);
}

// Between machines the ratio is the answer, and single runs are what users have.
std::string shown_verdict(const Comparison& comparison, const Pair& pair) {
  return comparison.by_role && pair.lacks_noise() ? "" : pair.verdict();
}

// Returns entries such as "3 slower" and "1 same".
std::vector<std::string> tally(const Comparison& comparison, const PairList& pairs) {
  // "better" and "worse" follow both "faster" and "slower".
  std::map<std::tuple<int, Change, std::string>, int> counts;
  for (const Pair* pair : pairs) {
    const Change change = pair->judgement.change;
    const std::string word = shown_verdict(comparison, *pair);
    if (word.empty()) continue;
    const bool of_speed = word == "faster" || word == "slower";
    ++counts[{of_speed ? 0 : 1, change, word}];
  }
  std::vector<std::string> entries;
  entries.reserve(counts.size());
  for (const auto& [key, count] : counts) {
    entries.push_back(fmt::format("{} {}", count, std::get<std::string>(key)));
  }
  return entries;
}

std::vector<std::string> family_row(const Comparison& comparison, const PairList& pairs) {
  const CaseResult& first = *pairs.front()->after;
  std::vector<double> logarithms;
  for (const Pair* pair : pairs) {
    if (const auto ratio = pair->trusted_ratio()) logarithms.push_back(std::log(*ratio));
  }
  std::ranges::sort(logarithms);
  const bool has_range = logarithms.size() > 1;
  return {first.family,
          std::to_string(pairs.size()),
          logarithms.empty() ? "" : number_text(std::exp(mean(logarithms)), 3),
          has_range ? range_text(std::exp(logarithms.front()), std::exp(logarithms.back())) : "",
          first.metric.higher_is_better ? "above 1" : "below 1",
          judge::joined(tally(comparison, pairs), ", ")};
}

// Returns clauses such as "; 3 of them at other sizes; 1 with other pages".
std::string differences_text(const PairList& rated) {
  std::size_t resized = 0;
  std::map<std::string, int, std::greater<>> choices;
  for (const Pair* pair : rated) {
    resized += judge::is_resized(pair->row()) ? 1 : 0;
    for (const std::string& name : judge::differing_axes(pair->row())) {
      const auto is_choice = [&name](const CaseResult* result) {
        const judge::AxisValue* const axis = result->axis(name);
        return axis != nullptr && axis->freedom == judge::Freedom::choice;
      };
      if (std::ranges::any_of(pair->row(), is_choice)) ++choices[name];
    }
  }
  std::string text = resized > 0 ? fmt::format("; {} of them at other sizes", resized) : "";
  for (const auto& [name, count] : choices) {
    text += fmt::format("; {} with {} {}", count, name.ends_with('s') ? "other" : "another", name);
  }
  return text;
}

Block summary_block(const Comparison& comparison) {
  const judge::Run& run = comparison.run;
  const PairList rated =
      pairs_where(comparison, [](const Pair& pair) { return pair.trusted_ratio().has_value(); });
  const auto measured = std::ranges::count_if(
      run.cases, [](const CaseResult& result) { return result.sample.has_value(); });
  Block block{fmt::format("{} of the {} that {} {} {} a ratio, {} / {}{}", rated.size(),
                          judge::counted(measured, "case"), run.name,
                          run.predicted() ? "holds" : "measured",
                          rated.size() == 1 ? "has" : "have", run.name, comparison.baseline.name,
                          differences_text(rated))};
  if (const auto failed = std::ranges::count(run.cases, Status::failed, &CaseResult::status)) {
    block.line += fmt::format(". {} failed", judge::counted(failed, "case"));
  }
  if (!comparison.by_role && std::ranges::any_of(rated, &Pair::lacks_noise)) {
    block.line += ". A case that ran once gets a verdict only with --noise=PERCENT";
  }
  block.line += '.';

  const PairList judged = pairs_where(
      comparison, [](const Pair& pair) { return pair.judgement.change != Change::not_comparable; });
  if (judged.empty()) return block;
  block.rows = {{"family", "cases", "mean ratio", "range", "better is", "verdicts"}};
  block.alignment = "lrrrll";
  const auto family_of = [](const Pair& pair) {
    return pair.after->family + '\n' + pair.after->metric.counter;
  };
  for (const auto& family : grouped(judged, family_of))
    block.rows.push_back(family_row(comparison, family.second));
  judge::drop_empty_columns(block.rows, block.alignment);
  return block;
}

// On one machine these are the cases that may have changed, or that lack a ratio. Between machines
// nearly all differ, so they are only those that failed or are judged to be slower.
PairList notable_pairs(const Comparison& comparison, PairList pairs) {
  std::erase_if(pairs, [&comparison](const Pair* pair) {
    const Change change = pair->judgement.change;
    if (comparison.by_role) return change != Change::failed && change != Change::regressed;
    if (pair->lacks_noise() || change == Change::predicted) return pair->is_within_tolerance();
    return change == Change::same || change == Change::not_worse;
  });
  return pairs;
}

Block pairs_block(const Comparison& comparison, const PairList& pairs) {
  const std::string& before = comparison.baseline.name;
  const std::string& after = comparison.run.name;
  const std::string interval_head = fmt::format("{:.0f}% interval", 100 * judge::confidence);
  Block block{fmt::format("Cases; the ratio is {} / {}", after, before),
              {{"case", "label", before, after, "ratio", interval_head, "verdict", "notes"}},
              "llrrrrll"};
  for (const Pair* pair : pairs) {
    const auto& [change, ratio, interval] = pair->judgement;
    block.rows.push_back(
        {pair->before->name, pair->label(), metric_text(pair->sample_before(), *pair->before),
         metric_text(pair->sample_after(), *pair->after), ratio ? number_text(*ratio) : "",
         interval ? range_text(interval->low, interval->high) : "",
         shown_verdict(comparison, *pair), comparison.notes(*pair)});
  }
  judge::drop_empty_columns(block.rows, block.alignment);
  return block;
}

// "20 Alloc, 3 Stream"
std::string count_by_family(const CaseList& cases) {
  std::vector<std::string> entries;
  for (const auto& [family, own] : grouped(cases, std::mem_fn(&CaseResult::family))) {
    entries.push_back(fmt::format("{} {}", own.size(), family));
  }
  return judge::joined(entries, ", ");
}

Block skips_block(const Comparison& comparison, const PairList& pairs) {
  Block block{"Skipped on one side; --all lists each", {{"run", "cases", "reason"}}};
  for (const auto& [run, side] :
       {std::pair(&comparison.baseline, &Pair::before), {&comparison.run, &Pair::after}}) {
    CaseList skipped;
    for (const Pair* pair : pairs) {
      if ((pair->*side)->status == Status::skipped) skipped.push_back(pair->*side);
    }
    for (const auto& [reason, own] : grouped(skipped, std::mem_fn(&CaseResult::message))) {
      block.rows.push_back({run->name, count_by_family(own), reason});
    }
  }
  return block;
}

Block unmatched_block(const judge::Run& run, const CaseList& cases, bool brief) {
  Block block{"Only in " + run.name, {}, "llrl"};
  CaseList shown = cases;
  if (brief) {
    std::erase_if(shown,
                  [](const CaseResult* result) { return result->status == Status::skipped; });
    if (shown.size() > most_listed) {
      std::erase_if(shown,
                    [](const CaseResult* result) { return result->status != Status::failed; });
    }
  }
  if (shown.size() < cases.size()) {
    block.line += fmt::format(": {}; --all lists each", count_by_family(cases));
  }
  if (shown.empty()) return block;
  block.rows = {{"case", "label", run.name, "notes"}};
  for (const CaseResult* result : shown) {
    block.rows.push_back({result->name, result->label, metric_text(result->sample, *result),
                          judge::joined(run.notes(*result), "; ")});
  }
  judge::drop_empty_columns(block.rows, block.alignment);
  return block;
}

Block total_block(const Comparison& comparison, const PairList& listed, std::size_t on_one_side,
                  bool lists_all) {
  const std::size_t pairs = comparison.pairs.size();
  std::vector<std::string> entries = tally(comparison, listed);
  const auto single_runs = std::ranges::count_if(listed, &Pair::lacks_noise);
  if (comparison.by_role && single_runs > 0) {
    entries.insert(entries.begin(), fmt::format("{} measured once on each machine", single_runs));
  }
  if (on_one_side > 0) entries.push_back(fmt::format("{} skipped on one side", on_one_side));
  if (const std::size_t in_both = pairs - listed.size() - on_one_side; in_both > 0) {
    entries.push_back(fmt::format("{} skipped in both", in_both));
  }
  return {fmt::format("{} in common: {}.{}", judge::counted(pairs, "case"),
                      judge::joined(entries, ", "), lists_all ? "" : " --all lists each.")};
}

}  // namespace

Block context_block(const Comparison& comparison) {
  judge::TextRows rows = judge::context_differences({&comparison.baseline, &comparison.run});
  if (rows.empty()) return {"The contexts agree."};
  rows.insert(rows.begin(), {"key", comparison.baseline.name, comparison.run.name});
  return {"The contexts differ in", rows};
}

std::vector<Block> report_blocks(const Comparison& comparison, bool every_case) {
  const judge::Run& baseline = comparison.baseline;
  const judge::Run& run = comparison.run;
  std::vector<Block> blocks = {{fmt::format("{} ({}) against {} ({})", run.name, run.summary(),
                                            baseline.name, baseline.summary())}};
  for (const judge::Run* side : {&baseline, &run}) {
    if (!side->complete()) blocks.push_back({side->name + " was interrupted."});
  }
  if (run.is_profile()) {
    blocks.insert(blocks.end(), {profile_block(comparison, every_case), context_block(comparison)});
    return blocks;
  }
  blocks.push_back(context_block(comparison));

  // On one machine a case that is gone is news. Between two machines it is to be expected.
  const bool brief = comparison.by_role && !every_case;
  const PairList listed = pairs_where(comparison, [brief](const Pair& pair) {
    return !skipped_in_both(pair) && !(brief && pair.is_skipped());
  });
  const PairList on_one_side = pairs_where(comparison, [brief](const Pair& pair) {
    return !skipped_in_both(pair) && brief && pair.is_skipped();
  });
  const PairList shown =
      every_case || listed.size() <= most_listed ? listed : notable_pairs(comparison, listed);
  if (!shown.empty()) blocks.push_back(pairs_block(comparison, shown));
  if (!on_one_side.empty()) blocks.push_back(skips_block(comparison, on_one_side));
  for (const auto& [side, cases] :
       {std::pair(&baseline, &comparison.only_in_baseline), {&run, &comparison.only_in_run}}) {
    const bool many = cases->size() > most_unmatched && !every_case;
    if (!cases->empty()) blocks.push_back(unmatched_block(*side, *cases, brief || many));
  }
  blocks.push_back(
      total_block(comparison, listed, on_one_side.size(), shown.size() == listed.size()));
  blocks.push_back(summary_block(comparison));
  return blocks;
}

Block paper_block(const Comparison& comparison, bool every_case) {
  const std::string& before = comparison.baseline.name;
  const std::string& after = comparison.run.name;
  const PairList pairs = pairs_where(
      comparison, [every_case](const Pair& pair) { return every_case || !pair.is_skipped(); });
  std::vector<judge::LinedUp> rows(pairs.size());
  std::ranges::transform(pairs, rows.begin(), &Pair::row);
  const std::vector<std::string> titles = judge::titles(rows);

  Block block{fmt::format("The ratio is {} / {}", after, before),
              {{"case", before, after, "ratio", "notes"}},
              "lrrrl"};
  for (std::size_t place = 0; place < pairs.size(); ++place) {
    const Pair& pair = *pairs[place];
    std::string notes = comparison.notes(pair);
    // A short name does not give the baseline's size. The notes then hold the run's.
    if (const std::string sizes = judge::own_sizes(rows[place], *pair.before); !sizes.empty()) {
      notes = fmt::format("{}: {}; {}", before, sizes, notes);
    }
    const auto ratio = pair.trusted_ratio();
    block.rows.push_back({titles[place], metric_text(pair.sample_before(), *pair.before),
                          metric_text(pair.sample_after(), *pair.after),
                          ratio ? number_text(*ratio, 3) : "", notes});
  }
  return block;
}

}  // namespace memstrata::compare
