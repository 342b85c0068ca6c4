#include <algorithm>
#include <charconv>
#include <cmath>

#include "bench/judge/folding.hpp"
#include "core/base/sizes.hpp"
#include "core/base/text.hpp"

// What releases up to 0.1.0 knew of their cases but did not write. These rules describe those
// releases, so a change to a family or a new family changes nothing here.
namespace memstrata::judge {
namespace {

// These are multiples of the last-level cache.
constexpr double data_beyond_cache = 4;
constexpr double window_beyond_cache = 2;  // global_gather's window is at least 3.
constexpr double table_beyond_cache = 8;   // A cache serves its share of a random table.

bool is_any(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::optional<std::int64_t> decimal(std::string_view text) {
  std::int64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  const bool whole = parsed.ec == std::errc() && parsed.ptr == end;
  return whole && std::to_string(number) == text ? std::optional(number) : std::nullopt;
}

std::string word_on(const CaseResult& result, std::string_view axis_name) {
  const AxisValue* const axis = result.axis(axis_name);
  return axis == nullptr ? "" : axis->text();
}

double number_on(const CaseResult& result, std::string_view axis_name) {
  const AxisValue* const axis = result.axis(axis_name);
  return axis == nullptr ? 0 : static_cast<double>(axis->number().value_or(0));
}

bool has_any_axis(const CaseResult& result, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](auto name) { return result.axis(name) != nullptr; });
}

Metric undeclared_metric(const std::string& counter) {
  constexpr std::string_view rate = "_per_second";
  if (counter.ends_with("bytes_per_second")) return {counter, "GB/s", 1e-9, true};
  if (counter.ends_with("flops_per_second")) return {counter, "GFLOP/s", 1e-9, true};
  if (counter.ends_with(rate)) {
    return {counter, "M " + counter.substr(0, counter.size() - rate.size()) + "/s", 1e-6, true};
  }
  if (counter == "utilization") return {counter, "%", 100, true};
  if (counter == "latency_ns") return {counter, "ns", 1, false};
  if (counter == "pj_per_byte") return {counter, "pJ/B", 1, false};
  const bool is_time = counter.ends_with("_seconds") || counter == "seconds_per_pass";
  return {counter, is_time ? "s" : counter, 1, false};
}

// A name is "Family/axis:value/axis:value".
void parse_name(CaseResult& result) {
  const std::vector<std::string> parts = split(result.name, '/');
  result.family = parts.front();
  for (auto part = parts.begin() + 1; part != parts.end(); ++part) {
    const std::size_t colon = part->find(':');
    const std::string text = colon == std::string::npos ? "" : part->substr(colon + 1);
    AxisValue axis{part->substr(0, colon), text};
    if (const auto number = decimal(text)) axis.value = *number;
    result.axes.push_back(std::move(axis));
  }
}

Part part_of(const CaseResult& result, const Run& run) {
  const std::string level = word_on(result, "level");
  if (result.family == "Transfer" && word_on(result, "direction") == "d2d") return Part::gpu_memory;
  if (result.family == "Transfer" && word_on(result, "direction") == "peer") return Part::peer_link;
  if (is_any(result.family, {"Transfer", "MemoryType"}) || level == "host") return Part::link;
  // A kernel that asks for far more than memory carries is bound by the caches.
  const bool from_memory =
      2 * result.counter("dram_bytes_per_second") > result.counter("bytes_per_second");
  if (level != "dram" && result.family != "Stream" && !from_memory) return Part::cores;
  return run.on_gpu() && !result.placed ? Part::gpu_memory : Part::socket_memory;
}

bool exceeds_caches(const Run& run, double bytes, double times) {
  if (run.caches.empty()) return false;
  const Cache& last = run.caches.back();
  return bytes >= times * static_cast<double>(last.bytes) * static_cast<double>(last.instances);
}

// Whether its window is all of its entities, however many those are.
bool has_global_window(const CaseResult& result) {
  return is_any(result.family, {"Gather", "Scatter"}) && result.axis("D") != nullptr &&
         word_on(result, "D") == word_on(result, "N");
}

// It counts only if no word is used twice, since otherwise the count changes the reuse.
bool pattern_beyond_caches(const CaseResult& result, const Run& run) {
  const char* const axis = result.axis("pattern") != nullptr ? "pattern" : "pattern-gather";
  const std::vector<std::string> words = split(word_on(result, axis), ':');
  if (words.size() != 4 || words[0] != "uniform" || words[3] != "nr") return false;
  const auto length = decimal(words[1]);
  const auto stride = decimal(words[2]);
  if (!length || !stride || has_any_axis(result, {"file", "pattern-size", "boundary"}))
    return false;
  if (!is_any(word_on(result, "kernel"), {"gather", "scatter"})) {
    return result.counter("dram_bytes_per_second") > 0;
  }
  // With a stride, a word of 8 bytes takes up as much as a line of 64 in a cache.
  const double bytes_per_word = std::min(8 * static_cast<double>(*stride), 64.0);
  const double words_read = number_on(result, "count") * static_cast<double>(*length);
  return exceeds_caches(run, words_read * bytes_per_word, data_beyond_cache);
}

bool beyond_caches(const CaseResult& result, const Run& run) {
  const std::string& family = result.family;
  const bool in_dram = word_on(result, "level") == "dram";
  if (result.counter("shrunk_into_cache") != 0) return false;
  if (family == "Pattern") return pattern_beyond_caches(result, run);
  if (family == "Random") return exceeds_caches(run, number_on(result, "size"), table_beyond_cache);
  if (is_any(family, {"Energy", "Latency"})) return in_dram;
  if (family == "Bandwidth" && !in_dram) return false;
  // The indices alone can exceed the caches, while the arrays that they point into fit.
  const double window =
      (family == "Gather" ? 2 : 1) * 4 * number_on(result, "S") * number_on(result, "D");
  if (has_global_window(result) && !exceeds_caches(run, window, window_beyond_cache)) return false;
  return result.counter("dram_bytes_per_second") > 0;
}

// A case's name has its layout whoever chose it, so only the command tells.
bool devices_chose_layouts(const Run& run) {
  const Fact::List& words = run.context["command_line"].list();
  return !words.empty() && std::ranges::none_of(words, [](const Fact& fact) {
    const std::string word = lower_case(fact.text());
    return word.starts_with("layout=") ||
           (word.starts_with("scatter/") && word.find("layout:") != std::string::npos);
  });
}

void mark_free_axes(CaseResult& result, const Run& run, bool chose_layouts) {
  const auto mark = [&result](std::string_view name, Freedom freedom) {
    const auto axis = std::ranges::find(result.axes, name, &AxisValue::name);
    if (axis != result.axes.end()) axis->freedom = freedom;
  };
  const std::string& family = result.family;
  if (is_any(word_on(result, "level"), {"l1", "l2", "l3"})) mark("size", Freedom::cache);
  // The time or the energy of a whole pass grows with its size.
  const bool per_access = is_any(family, {"Energy", "Latency"});
  if (!result.metric.counter.ends_with("_per_second") && !per_access) return;

  const bool is_indexed = is_any(family, {"Gather", "Scatter"});
  if (is_indexed) mark("R", Freedom::repeats);
  if (family == "Pattern") mark("nruns", Freedom::repeats);
  // A GPU's driver chooses large pages, so a CPU's huge ones are comparable with those.
  if (family == "Random" && word_on(result, "pages") == "huge") mark("pages", Freedom::choice);
  if (family == "Scatter" && word_on(result, "variant") == "tuned" && chose_layouts &&
      result.axis("matrix") == nullptr) {
    mark("layout", Freedom::choice);
  }
  if (!beyond_caches(result, run)) return;
  if (per_access || is_any(family, {"Bandwidth", "Random", "Stream"}))
    mark("size", Freedom::amount);
  if (family == "Pattern") mark("count", Freedom::amount);
  if (family == "VectorAdd") mark("millions", Freedom::amount);
  if (has_global_window(result)) mark("D", Freedom::amount);
  if (is_indexed) mark("N", Freedom::amount);
  if (is_indexed) mark("copies", Freedom::amount);
}

// Messages had a note such as " (ulimit -v allows 2 GiB)" where a limit applied.
SkipCause skip_cause_in(std::string_view message) {
  const auto has = [message](std::string_view text) {
    return message.find(text) != std::string_view::npos;
  };
  // These messages name a kind of memory, and no shortage of it.
  const bool lacks_feature =
      has("cannot address") || has("needs a GPU") || has("give memory_node") || has("level=host");
  if (!has("memory") || lacks_feature) return SkipCause::unsupported;
  return has(" allows ") ? SkipCause::process_limit : SkipCause::memory;
}

void add_gpu_facts(Run& run) {
  if (run.context["backend"].text() != "cuda") return;
  const auto add = [&run](const char* key, std::int64_t value) {
    if (!run.context[key].is_null()) return;
    std::get<Fact::Object>(run.context.value).push_back({key, {value}});
  };
  // These are the same on every NVIDIA GPU that those releases ran on.
  add("device_team_scratch_bytes", 40'872);
  add("device_sector_bytes", 32);
}

// Only a model named its suite.
void add_suite(Run& run) {
  if (!run.context["memstrata_suite"].is_null()) return;
  constexpr std::string_view option = "--suite=";
  std::string suite;
  std::string previous;
  for (const Fact& fact : run.context["command_line"].list()) {
    const std::string word = lower_case(fact.text());
    if (word.starts_with(option)) suite = word.substr(option.size());
    if (previous == "--suite") suite = word;
    previous = word;
  }
  if (suite.empty()) return;
  std::get<Fact::Object>(run.context.value).push_back({"memstrata_suite", {suite}});
}

std::optional<int> ordinal_on(const CaseResult& result, std::string_view axis_name) {
  const AxisValue* const axis = result.axis(axis_name);
  return axis == nullptr || !axis->number() ? std::nullopt : ordinal_in({*axis->number()});
}

// These kernels reach 86% of an H100's or H200's peak or more. Other variants need not.
bool saturates_gpu_memory(const CaseResult& result) {
  const bool streams = result.family == "Stream" && word_on(result, "variant") == "tuned";
  const bool reads = result.family == "Bandwidth" && word_on(result, "level") == "dram" &&
                     word_on(result, "block") == "auto" && result.axes.size() == 4;
  return (streams || reads) && result.counter("dram_bytes_per_second") > 0;
}

bool saturates_host_link(const CaseResult& result) {
  return result.family == "Transfer" && is_any(word_on(result, "direction"), {"h2d", "d2h"}) &&
         word_on(result, "engine") == "copy" && word_on(result, "memory") == "pinned" &&
         number_on(result, "size") >= 64 * mib;
}

void add_places_and_limit(CaseResult& result, const Run& run) {
  if (result.family == "Transfer") {
    const std::optional<int> gpu = ordinal_on(result, "gpu");
    if (gpu && !run.gpus.empty() && gpu != run.gpus.front().ordinal) result.gpu = gpu;
    if (!run.used_mpi()) result.peer = ordinal_on(result, "peer");
  }
  if (result.part == Part::gpu_memory && saturates_gpu_memory(result)) {
    result.saturates = true;
    const Reading peak = run.context["peak_bytes_per_second"].number();
    if (peak > 0.0) result.limit = peak;
  } else if (saturates_host_link(result)) {
    result.saturates = true;
    result.limit =
        pcie_bytes_per_second(result.counter("link_generation"), result.counter("link_width"));
    // Only the process's own GPU has its node in the context.
    const std::optional<int> node = ordinal_on(result, "memory_node");
    if (node && run.context["host_nodes"].list().size() > 1) {
      const std::optional<int> nearest = ordinal_in(run.context["gpu_numa_node"]);
      if (!result.gpu && nearest) result.path = node == nearest ? "nearest node" : "remote node";
      if (result.path.empty()) result.saturates = false;
      if (result.path.empty()) result.limit.reset();
    }
  }
}

// Those releases wrote the host's memory as far as a control group allowed it, and marked that only
// on CPUs. Slurm's and Docker's limits are whole MiB, which the kernel's own total seldom is.
Reading installed_bytes(const Run& run) {
  if (run.context["memory_limited"].boolean() == true) return std::nullopt;
  const Reading bytes = run.context["host_memory_bytes"].number();
  return bytes > 0.0 && !(run.on_gpu() && std::fmod(*bytes, mib) == 0) ? bytes : std::nullopt;
}

// The context described only rank 0's host and GPU, and left out that GPU's ordinal.
void add_equipment(Run& run) {
  Host& host = run.hosts.front();
  if (!host.cpus) host.cpus = run.context["num_cpus"].number();
  if (!host.memory_bytes) host.memory_bytes = installed_bytes(run);
  if (run.gpus.empty()) return;
  Gpu& own = run.gpus.front();
  if (!own.memory_bytes && run.on_gpu()) {
    own.memory_bytes = run.context["device_memory_bytes"].number();
  }
  if (own.ordinal || run.gpus.size() == run.ranks.size()) return;
  // Only an acceptance listed other GPUs, and it listed them all.
  while (run.gpu_numbered(own.place) != nullptr) ++own.place;
  own.ordinal = own.place;
}

// Returns the number that follows `word` in `text`.
std::optional<int> number_after(std::string_view word, const std::string& text) {
  const std::size_t found = text.find(word);
  if (found == std::string::npos) return std::nullopt;
  const auto number = decimal(split(text.substr(found + word.size()) + ' ', ' ').front());
  return number ? ordinal_in({*number}) : std::nullopt;
}

Source source_of(const RecordedVerdict& verdict) {
  const auto all_say = [&verdict](std::initializer_list<std::string_view> texts) {
    return std::ranges::all_of(verdict.reasons, [texts](const std::string& reason) {
      return std::ranges::any_of(
          texts, [&reason](auto text) { return reason.find(text) != std::string::npos; });
    });
  };
  if (verdict.reasons.empty()) return Source::comparable_parts;
  if (all_say({"uncorrected error", "a bad row", "under load PCIe"})) return Source::health;
  if (all_say({"cores and no memory"})) return Source::topology;
  if (all_say({", and the baseline "})) return Source::baseline;
  // A reason that compares two measurements gives their difference, and a failure's does not.
  return verdict.word != "suspect" || all_say({"% in speed)"}) ? Source::comparable_parts
                                                               : Source::failed;
}

// A verdict named its part in words, such as "the link of GPU 5 to the host".
void add_verdict_keys(RecordedVerdict& verdict, const Run& run) {
  const auto has = [&verdict](std::string_view text) {
    return verdict.part.find(text) != std::string::npos;
  };
  verdict.source = source_of(verdict);
  if (!has("GPU")) {
    verdict.kind = has("cores") ? Part::cores : Part::socket_memory;
    verdict.numa_node = number_after("node ", verdict.part);
    return;
  }
  verdict.kind = has("memory") ? Part::gpu_memory : has("paths") ? Part::peer_link : Part::link;
  verdict.gpu = number_after("GPU ", verdict.part);
  const Gpu* gpu = verdict.gpu ? run.gpu_numbered(*verdict.gpu) : nullptr;
  if (gpu == nullptr && !run.gpus.empty()) gpu = &run.gpus.front();
  if (gpu != nullptr) verdict.gpu_uuid = gpu->uuid;
}

}  // namespace

void bring_up_to_date(Run& run) {
  run.is_of_older_release = !run.cases.empty() && run.cases.front().family.empty();
  if (run.is_of_older_release) {
    add_gpu_facts(run);
    add_suite(run);
    add_equipment(run);
  }
  const Fact::List& entries = run.context["verdict"].list();
  for (std::size_t entry = 0; entry < entries.size(); ++entry) {
    if (entries[entry]["kind"].is_null()) add_verdict_keys(run.verdicts[entry], run);
  }
  const bool chose_layouts = devices_chose_layouts(run);
  for (CaseResult& result : run.cases) {
    if (result.metric.scale == 0) result.metric = undeclared_metric(result.metric.counter);
    if (!result.family.empty()) continue;
    parse_name(result);
    result.placed = is_any(result.family, {"Bandwidth", "Latency", "Stream"}) &&
                    has_any_axis(result, {"space", "threads", "cpu_node", "memory_node"});
    result.part = part_of(result, run);
    mark_free_axes(result, run, chose_layouts);
    add_places_and_limit(result, run);
    if (result.status == Status::skipped) result.skip_cause = skip_cause_in(result.message);
    for (RankResult& rank : result.ranks) {
      if (rank.status == Status::skipped) rank.skip_cause = skip_cause_in(rank.message);
    }
  }
}

}  // namespace memstrata::judge
