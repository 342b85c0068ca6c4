#include <algorithm>
#include <charconv>

#include "bench/judge/folding.hpp"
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
  if (!has("memory")) return SkipCause::unsupported;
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

}  // namespace

void bring_up_to_date(Run& run) {
  if (!run.cases.empty() && run.cases.front().family.empty()) add_gpu_facts(run);
  const bool chose_layouts = devices_chose_layouts(run);
  for (CaseResult& result : run.cases) {
    if (result.metric.scale == 0) result.metric = undeclared_metric(result.metric.counter);
    if (!result.family.empty()) continue;
    parse_name(result);
    result.placed = is_any(result.family, {"Bandwidth", "Latency", "Stream"}) &&
                    has_any_axis(result, {"space", "threads", "cpu_node", "memory_node"});
    result.part = part_of(result, run);
    mark_free_axes(result, run, chose_layouts);
    if (result.status == Status::skipped) result.skip_cause = skip_cause_in(result.message);
    for (RankResult& rank : result.ranks) {
      if (rank.status == Status::skipped) rank.skip_cause = skip_cause_in(rank.message);
    }
  }
}

}  // namespace memstrata::judge
