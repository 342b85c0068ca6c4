#include "bench/judge/reading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <new>
#include <set>
#include <unordered_map>

#include "bench/judge/folding.hpp"
#include "bench/judge/json.hpp"
#include "core/base/errors.hpp"
#include "core/base/file.hpp"
#include "core/base/output_file.hpp"
#include "core/base/statistics.hpp"
#include "core/base/text.hpp"

namespace memstrata::judge {
namespace {

// Runs `step`, and puts the place before the message of a fault that it finds.
template <class Step>
void within(std::string_view place, const Step& step) {
  try {
    step();
  } catch (const Malformed& fault) {
    throw Malformed(fmt::format("{}: {}", place, fault.what()));
  }
}

// Calls `read` with each entry of one of the context's lists.
template <class Read>
void for_entries(const Node& context, const char* key, const Read& read) {
  within("context", [&] {
    const std::span<const Node> entries = list_field(context, key);
    within(key, [&] { std::ranges::for_each(entries, read); });
  });
}

void require_known_format(const Node& context) {
  if (context["memstrata_format"].is_null()) {
    throw Malformed("it is not a result of memstrata's bench: it has no context.memstrata_format");
  }
  const std::int64_t format = whole_field(context, "memstrata_format");
  if (format > newest_format) {
    throw Malformed(
        fmt::format("format {} needs a newer memstrata; this one reads {}", format, newest_format));
  }
  if (format < 1) throw Malformed(fmt::format("there is no format {}", format));
}

// Verdicts rest on these, so a value of another type must not count as an absent one.
void require_context_types(const Node& context) {
  for (const char* key : {"backend", "cuda_error", "device_name", "gpu_name", "host_name"}) {
    text_field(context, key, "");
  }
  for (const char* key : {"threads", "host_threads", "device_memory_bytes"}) {
    number_field(context, key);
  }
  for (const char* key : {"complete", "flush_cache", "memory_limited", "predicted", "profiled"}) {
    flag_field(context, key);
  }
}

std::vector<RecordedFinding> recorded_findings(const Node& context, const char* key) {
  std::vector<RecordedFinding> findings;
  for_entries(context, key, [&](const Node& entry) {
    findings.push_back({.case_name = text_field(entry, "case"),
                        .run_name = text_field(entry, "run_name", ""),
                        .rank = static_cast<int>(whole_field(entry, "rank")),
                        .host = text_field(entry, "host"),
                        .expected = number_field(entry, "expected").value_or(0),
                        .measured = number_field(entry, "measured"),
                        .text = text_field(entry, "text", "")});
    if (findings.back().expected <= 0) throw Malformed("'expected' is not a number above 0");
  });
  std::ranges::stable_sort(findings, std::greater(), [](const RecordedFinding& finding) {
    const double ratio = finding.measured.value_or(0) / finding.expected;
    return ratio > 0 ? std::max(ratio, 1 / ratio) : 1;
  });
  return findings;
}

RecordedVerdict recorded_verdict(const Fact& entry) {
  RecordedVerdict verdict{
      .part = entry["part"].text(),
      .word = entry["verdict"].text(),
      .reasons = {},
      .kind = enum_named(entry["kind"].text(), Part::host, Part::host),
      .gpu = ordinal_in(entry["gpu"]),
      .gpu_uuid = entry["gpu_uuid"].text(),
      .numa_node = ordinal_in(entry["numa_node"]),
      .source = enum_named(entry["source"].text(), Source::topology, Source::comparable_parts)};
  for (const Fact& reason : entry["reasons"].list()) verdict.reasons.push_back(reason.text());
  return verdict;
}

void read_context(Run& run, const Node& context) {
  require_known_format(context);
  within("context", [&] { require_context_types(context); });
  run.context = context.to_fact();
  for_entries(context, "device_caches", [&](const Node& entry) {
    run.caches.push_back({static_cast<int>(whole_field(entry, "level")),
                          whole_field(entry, "bytes"), whole_field(entry, "instances")});
  });
  for_entries(context, "ranks", [&](const Node& entry) {
    if (whole_field(entry, "rank") != std::ssize(run.ranks)) {
      throw Malformed(fmt::format("'rank' is not {}, its place in the list", run.ranks.size()));
    }
    run.ranks.push_back({static_cast<int>(run.ranks.size()), text_field(entry, "host"),
                         text_field(entry, "device_name", ""), entry.to_fact()});
  });
  if (run.ranks.empty()) {
    run.ranks.push_back({0, run.context["host_name"].text(), run.device_model(), {}});
  }
  within("context", [&] { read_hardware(run); });
  for (const Fact& entry : run.context["verdict"].list()) {
    run.verdicts.push_back(recorded_verdict(entry));
  }
  run.misses = recorded_findings(context, "misses");
  run.undecided = recorded_findings(context, "undecided");
}

std::vector<CaseRows> rows_by_case(const Node& document) {
  std::vector<CaseRows> cases;
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Node& row : field_of(document, "benchmarks", Node::Kind::list, true).children()) {
    std::string_view name;
    within("benchmarks", [&] { name = field_of(row, "run_name", Node::Kind::text, true).text; });
    const auto [place, is_new] = places.try_emplace(name, cases.size());
    if (is_new) cases.push_back({.name = printable_copy(name)});
    within(name, [&] { cases[place->second].add(row); });
  }
  return cases;
}

// bench --expect measures a case again if it does not pass, and the rows keep the first
// measurement. A rank is judged by the later one if that passed, so that every program reaches
// bench's answer.
void apply_retries(Run& run, const Node& context) {
  for_entries(context, "passed_on_retry", [&run](const Node& entry) {
    const auto result =
        std::ranges::find(run.cases, text_field(entry, "run_name"), &CaseResult::name);
    const std::int64_t rank = whole_field(entry, "rank");
    const double value = number_field(entry, "measured_again").value_or(0);
    if (value <= 0) throw Malformed("'measured_again' is not a number above 0");
    if (result == run.cases.end() || rank < 0 || rank >= std::ssize(result->ranks)) return;
    RankResult& own = result->ranks[rank];
    if (!own.sample) return;
    own.sample = summarize({value});
    own.passed_on_retry = true;
  });
}

// The repetitions of one case can agree by luck.
void raise_noise_to_the_usual(Run& run) {
  std::vector<double> noises;
  for (const CaseResult& result : run.cases) {
    if (result.sample && result.sample->noise) noises.push_back(*result.sample->noise);
  }
  if (noises.empty()) return;
  const auto raise = [usual = median(noises)](std::optional<Sample>& sample) {
    if (sample && sample->noise) sample->noise = std::max(*sample->noise, usual);
  };
  for (CaseResult& result : run.cases) {
    raise(result.sample);
    for (RankResult& rank : result.ranks) raise(rank.sample);
  }
}

std::string stem_of(const std::string& path) {
  std::filesystem::path name = std::filesystem::path(path).filename();
  if (names_compression(name)) name = name.stem();
  return printable(name.stem().string());
}

Run to_run(const Node& document, const std::string& path) {
  Run run;
  run.path = path;
  run.name = stem_of(path);
  read_context(run, document["context"]);
  const std::vector<CaseRows> cases = rows_by_case(document);
  if (cases.empty() && run.cuda_error().empty()) throw Malformed("it holds no cases");
  run.cases.reserve(cases.size());
  for (const CaseRows& rows : cases) {
    within(rows.name, [&] { run.cases.push_back(fold_rows(rows, run)); });
  }
  bring_up_to_date(run);
  for (std::size_t place = 0; place < cases.size(); ++place) {
    within(cases[place].name, [&] { add_samples(run.cases[place], cases[place]); });
  }
  raise_noise_to_the_usual(run);
  apply_retries(run, document["context"]);
  return run;
}

bool names_differ(const std::vector<Run>& runs) {
  std::set<std::string_view> names;
  return std::ranges::all_of(runs, [&](const Run& run) { return names.insert(run.name).second; });
}

}  // namespace

Run parse_run(std::string_view json, const std::string& path) {
  try {
    return to_run(Document(json).root(), path);
  } catch (const Malformed& fault) {
    throw UsageError(fmt::format("{}: {}", path, fault.what()));
  }
}

Fact parse_context(std::string_view json) {
  try {
    return Document(json).root()["context"].to_fact();
  } catch (const Malformed&) {
    return {};
  }
}

Run read_run(const std::string& path) {
  return input::File(path, ".json").read_with([&path](input::File& file) {
    return parse_run(file.whole_text(gib, "the most that is read"), path);
  });
}

std::vector<Run> read_runs(const std::vector<std::string>& paths) {
  std::vector<Run> runs;
  runs.reserve(paths.size());
  for (const std::string& path : paths) runs.push_back(read_run(path));
  if (!names_differ(runs)) {
    for (Run& run : runs) {
      const std::filesystem::path folder = std::filesystem::path(run.path).parent_path().filename();
      if (!folder.empty() && folder != ".") run.name = printable(folder.string()) + '/' + run.name;
    }
  }
  if (!names_differ(runs)) {
    int place = 0;
    for (Run& run : runs) run.name = fmt::format("{} ({})", stem_of(run.path), ++place);
  }
  for (Run& run : runs) {
    const bool says_so = run.name.find("predicted") != std::string::npos;
    if (run.predicted() && !says_so) run.name += " (predicted)";
  }
  return runs;
}

void require_measured(const Run& run) {
  if (run.predicted()) throw UsageError(run.path + " is a prediction, not a measurement");
  if (run.is_profile()) throw UsageError(run.path + " is a profile, not a result of bench");
}

}  // namespace memstrata::judge
