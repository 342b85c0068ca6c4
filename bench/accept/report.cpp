#include "bench/accept/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/console.hpp"
#include "core/base/text.hpp"

namespace memstrata::accept {
namespace {

const char* name_of(Verdict::Word word) {
  constexpr std::array names = {"not judged", "sound", "not measured", "cannot tell", "suspect"};
  return names.at(static_cast<std::size_t>(word));
}

Verdict verdict_of(const judge::HealthFinding& finding) {
  const bool is_fault = finding.answer == judge::Answer::regression;
  return {.part = {finding.part_name(), finding.part, finding.gpu},
          .word = is_fault ? Verdict::Word::suspect : Verdict::Word::cannot_tell,
          .reasons = {finding.message},
          .source = judge::Source::health};
}

std::string verdict_table(const std::vector<Verdict>& verdicts) {
  constexpr std::size_t most_reasons = 4;  // The result file has them all.
  std::vector<std::vector<std::string>> rows;
  for (const Verdict& verdict : verdicts) {
    std::vector<std::string> row = {name_of(verdict.word), verdict.part.name, ""};
    std::vector<std::string> shown = verdict.reasons;
    if (shown.size() > most_reasons + 1) {
      shown.resize(most_reasons);
      shown.push_back(fmt::format("and {} more", verdict.reasons.size() - most_reasons));
    }
    for (const std::string& reason : shown) {
      row.back() = printable(reason);
      rows.push_back(std::exchange(row, {"", "", ""}));
    }
  }
  return "\nVerdict\n" + wrap_lines(align_columns(rows, "lll", "  "));
}

Json describe_verdict(const Verdict& verdict, const Machine& machine) {
  const NodePart& part = verdict.part;
  Json entry = {{"part", part.name},
                {"verdict", name_of(verdict.word)},
                {"reasons", verdict.reasons},
                {"kind", judge::name_of(part.kind)},
                {"source", judge::name_of(verdict.source)}};
  if (part.numa_node) entry["numa_node"] = *part.numa_node;
  if (!part.gpu) return entry;
  entry["gpu"] = *part.gpu;
  for (const Device& gpu : machine.all_gpus()) {
    if (gpu.ordinal == *part.gpu) entry["gpu_uuid"] = gpu.uuid;
  }
  return entry;
}

}  // namespace

NodePart part_of_gpu(judge::Part kind, int ordinal) {
  return {judge::HealthFinding{.part = kind, .gpu = ordinal}.part_name(), kind, ordinal};
}

NodePart part_of_node(const NumaNode& node, const char* what, judge::Part kind) {
  return {.name = fmt::format("the {} node {}{}", what, node.number,
                              node.socket ? fmt::format(" (socket {})", *node.socket) : ""),
          .kind = kind,
          .numa_node = node.number};
}

std::vector<Verdict> merge_by_part(const std::vector<Verdict>& of_tests,
                                   const std::vector<judge::HealthFinding>& health) {
  std::vector<Verdict> all;
  std::ranges::transform(health, std::back_inserter(all), verdict_of);
  all.insert(all.end(), of_tests.begin(), of_tests.end());
  std::ranges::stable_sort(all, std::greater(), &Verdict::word);
  std::vector<Verdict> parts;
  for (const Verdict& verdict : all) {
    const auto known = std::ranges::find(parts, verdict.part.name,
                                         [](const Verdict& any) { return any.part.name; });
    if (known == parts.end()) {
      parts.push_back(verdict);
      continue;
    }
    // A part lists every fault, and every test that its verdict does not cover.
    if (verdict.word == Verdict::Word::sound || verdict.word == Verdict::Word::cannot_tell)
      continue;
    const std::string& reason = verdict.reasons.front();
    if (reason != known->reasons.back()) known->reasons.push_back(reason);
    // A reader may overrule a finding on health, but must not lose another fault with it.
    if (verdict.word == known->word && known->source == judge::Source::health) {
      known->source = verdict.source;
    }
  }
  return parts;
}

Problem why_undecided(const std::vector<Verdict>& verdicts) {
  const auto some_part_is = [&verdicts](Verdict::Word word) {
    return std::ranges::count(verdicts, word, &Verdict::word) > 0;
  };
  if (some_part_is(Verdict::Word::not_measured)) return "could not measure some part";
  if (some_part_is(Verdict::Word::cannot_tell)) return "cannot tell for some part";
  if (some_part_is(Verdict::Word::not_judged)) return "could not judge some part";
  return {};
}

void report_verdicts(const std::vector<Verdict>& of_tests, const Measured& measured,
                     bool prints_table, Conclusion& conclusion) {
  const std::vector<Verdict> verdicts = merge_by_part(of_tests, measured.health);
  conclusion.text += verdict_table(verdicts);
  Json& described = conclusion.context["verdict"] = Json::array();
  for (const Verdict& verdict : verdicts) {
    described.push_back(describe_verdict(verdict, measured.results.machine));
    if (verdict.word != Verdict::Word::suspect) continue;
    conclusion.regression = true;
    // Every run names the findings on health already.
    if (!prints_table && verdict.source != judge::Source::health) {
      conclusion.notes.push_back("suspect: " + verdict.part.name + ": " + verdict.reasons[0]);
    }
  }
  if (const Problem open = why_undecided(verdicts)) {
    const bool needs_baseline =
        measured.findings == nullptr &&
        std::ranges::count(verdicts, Verdict::Word::not_judged, &Verdict::word) > 0;
    conclusion.undecided =
        "the suite " + *open + (needs_baseline ? "; compare with a sound node by --expect" : "");
  }
}

}  // namespace memstrata::accept
