#include "bench/report/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>

#include "bench/judge/limits.hpp"
#include "bench/judge/text.hpp"
#include "core/base/console.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace memstrata {
namespace {

using judge::CaseResult;
using AxisWords = std::vector<std::pair<std::string_view, std::string_view>>;

constexpr const char* not_known = "-";

// Returns the case with the best metric among those that have these values and that ran on the
// whole device, or null.
const CaseResult* best_case(const judge::Run& run, std::string_view family,
                            const AxisWords& wanted) {
  const CaseResult* best = nullptr;
  const auto speed = [](const CaseResult& result) {
    return result.median(result.metric.counter) * (result.metric.higher_is_better ? 1 : -1);
  };
  for (const CaseResult& result : run.cases) {
    const auto has = [&result](const auto& setting) {
      const judge::AxisValue* const value = result.axis(setting.first);
      return value != nullptr && value->text() == setting.second;
    };
    const bool is_plain = !result.placed && !result.gpu && result.axis("load") == nullptr;
    if (result.family != family || !is_plain || !result.credible()) continue;
    if (std::ranges::all_of(wanted, has) && (best == nullptr || speed(result) > speed(*best))) {
      best = &result;
    }
  }
  return best;
}

std::string metric_cell(const CaseResult* result) {
  if (result == nullptr) return not_known;
  return format_number(result->median(result->metric.counter) * result->metric.scale);
}

std::string share_cell(const CaseResult* result) {
  if (result == nullptr) return not_known;
  const double share = result->limit ? result->median(result->metric.counter) / *result->limit
                                     : result->share_of_limit().value_or(0);
  return share > 0 ? fmt::format("{:.0f}%", 100 * share) : not_known;
}

// Returns a level's size. For a cache, it counts only the instances that the run's threads used.
std::string size_cell(const judge::Run& run, const judge::Limits& limits, std::string level) {
  if (level == "dram") {
    const auto bytes = run.context["device_memory_bytes"].number();
    return bytes ? format_bytes(static_cast<std::int64_t>(*bytes)) : not_known;
  }
  // On an NVIDIA GPU, one array serves as shared memory and as L1.
  if (level == "shared" && run.context["backend"].text() == "cuda") level = "l1";
  const auto used = std::ranges::find(limits.levels, level, &judge::Level::name);
  for (const judge::Cache& cache : run.caches) {
    if (level != fmt::format("l{}", cache.level) || used == limits.levels.end()) continue;
    const double count = used->capacity_bytes / static_cast<double>(cache.bytes);
    return (count > 1 ? fmt::format("{:.0f} x ", count) : "") + format_bytes(cache.bytes);
  }
  return not_known;
}

std::string warning_cell(const CaseResult* read, const CaseResult* chase) {
  const auto is_flagged = [](const CaseResult* result) {
    return result != nullptr && !result->flags().empty();
  };
  return is_flagged(read) || is_flagged(chase) ? "see the warning" : "";
}

// The quick suite measures the same sizes on every machine, which need not lie within one level.
// Returns their table, or nothing if the run names levels.
std::string working_sets_table(const judge::Run& run) {
  std::map<std::int64_t, std::string> sizes;
  for (const CaseResult& result : run.cases) {
    if (result.family != "Bandwidth" && result.family != "Latency") continue;
    const judge::AxisValue* const level = result.axis("level");
    if (level != nullptr && level->text() != "any") return "";
    const judge::AxisValue* const size = result.axis("size");
    if (size != nullptr) sizes.emplace(size->number().value_or(0), size->text());
  }
  if (sizes.empty()) return "";
  judge::TextRows rows = {{"working set", "read GB/s", "latency ns", ""}};
  for (const auto& [bytes, size] : sizes) {
    const CaseResult* read = best_case(run, "Bandwidth", {{"size", size}, {"op", "read"}});
    const CaseResult* chase = best_case(run, "Latency", {{"size", size}});
    rows.push_back(
        {format_bytes(bytes), metric_cell(read), metric_cell(chase), warning_cell(read, chase)});
  }
  return align_columns(rows, "rrrl", "  ") + "  The standard suite measures each level.\n";
}

std::string levels_table(const judge::Run& run, const judge::Limits& limits) {
  judge::TextRows rows = {{"level", "size", "read GB/s", "of peak", "latency ns", ""}};
  for (const std::string level : {"shared", "l1", "l2", "l3", "dram"}) {
    const CaseResult* read = best_case(run, "Bandwidth", {{"level", level}, {"op", "read"}});
    const CaseResult* chase = best_case(run, "Latency", {{"level", level}});
    const bool exists = std::ranges::count(limits.levels, level, &judge::Level::name) > 0;
    if (!exists && level != "dram" && read == nullptr && chase == nullptr) continue;
    rows.push_back({level == "shared" ? "shared memory" : judge::level_text(level),
                    size_cell(run, limits, level), metric_cell(read), share_cell(read),
                    metric_cell(chase), warning_cell(read, chase)});
  }
  std::string text = align_columns(rows, "lrrrrl", "  ");
  if (text.find(std::string(" ") + not_known) == std::string::npos) return text;
  const bool lacks_peak = !run.on_gpu() && run.context["peak_bytes_per_second"].is_null();
  return text + fmt::format("  A dash means unknown.{}\n",
                            lacks_peak ? " --host-peak=GB/s gives the peak of DRAM." : "");
}

std::string rate_text(const CaseResult& result) {
  const std::string share = share_cell(&result);
  return fmt::format("{} {}{}", metric_cell(&result), result.metric.unit,
                     share == not_known ? "" : " (" + share + " of peak)");
}

std::string other_rates(const judge::Run& run) {
  judge::TextRows rows;
  std::vector<std::string> parts;
  const auto add_rate = [&parts](const CaseResult* result, const std::string& before) {
    if (result != nullptr) parts.push_back(before + rate_text(*result));
  };
  const auto end_row = [&](const std::string& title) {
    if (!parts.empty()) rows.push_back({title, judge::joined(parts, ", ")});
    parts.clear();
  };
  const CaseResult* triad = best_case(run, "Stream", {{"op", "triad"}, {"S", "2"}});
  if (triad != nullptr && triad->counter("dram_bytes_per_second") > 0) add_rate(triad, "");
  end_row("STREAM triad");
  add_rate(best_case(run, "Flops", {{"S", "2"}}), "double ");
  add_rate(best_case(run, "Flops", {{"S", "1"}}), "float ");
  end_row("Arithmetic");

  const auto copy = [&run](const char* direction) {
    return best_case(run, "Transfer",
                     {{"direction", direction}, {"engine", "copy"}, {"memory", "pinned"}});
  };
  const CaseResult* to_gpu = copy("h2d");
  add_rate(to_gpu, "to the GPU ");
  add_rate(copy("d2h"), "from it ");
  // The host of a GH200 is joined by NVLink, and its rows then have no PCIe limit.
  const bool is_pcie = to_gpu != nullptr && to_gpu->limit;
  end_row(is_pcie ? fmt::format("PCIe {}.0 x{}", to_gpu->median("link_generation"),
                                to_gpu->median("link_width"))
                  : "Link to host");
  add_rate(best_case(run, "Transfer", {{"direction", "peer"}, {"memory", "device"}}), "");
  end_row("To another GPU");
  return align_columns(rows, "ll", "  ");
}

std::vector<std::string> warnings_of(const judge::Run& run) {
  std::vector<std::string> warnings;
  const auto passed = std::ranges::count(run.cases, judge::Status::passed, &CaseResult::status);
  if (const auto failed = std::ranges::count(run.cases, judge::Status::failed, &CaseResult::status);
      failed > 0) {
    warnings.push_back(judge::counted(failed, "case") + " failed; see FAILED in the tables");
  }
  for (const judge::Flag& flag : judge::known_flags) {
    const auto flagged = std::ranges::count_if(
        run.cases, [&flag](const CaseResult& result) { return result.counter(flag.counter) > 0; });
    if (flagged == 0) continue;
    warnings.push_back(fmt::format("{} of {} cases: {}{}", flagged, passed, flag.note,
                                   flag.counter == "disturbed" ? "; repeat on an idle node" : ""));
  }
  const auto too_large = std::ranges::count_if(run.cases, [](const CaseResult& result) {
    return result.skip_cause == judge::SkipCause::memory ||
           result.skip_cause == judge::SkipCause::process_limit;
  });
  if (too_large > 0) {
    warnings.push_back(judge::counted(too_large, "case") + " did not fit into the free memory");
  }
  if (!run.optimized()) warnings.emplace_back("this build is not optimized, so its rates are low");
  if (run.context["backend"].text() == "serial" && run.context["num_cpus"].number() > 1.0) {
    warnings.emplace_back("Serial measured one core; for all, use MEMSTRATA_BACKEND=openmp ./run");
  }
  return warnings;
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '/' || letter == '.' || letter == '_' ||
           letter == '-';
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string quoted;
  for (const char letter : printable(text)) {
    quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  }
  return '\'' + quoted + '\'';
}

}  // namespace

std::string summary_text(const judge::Run& run, const std::vector<judge::HealthFinding>& health,
                         bool host_has_gpu) {
  std::string table = working_sets_table(run);
  if (table.empty()) table = levels_table(run, judge::measured_limits(run).front());
  std::string text = fmt::format("\nSummary of {}\n{}", run.summary(), table);
  text += '\n' + other_rates(run);
  std::vector<std::string> warnings = warnings_of(run);
  if (std::ranges::count(health, judge::Answer::regression, &judge::HealthFinding::answer) > 0) {
    warnings.emplace_back(
        "the hardware shows a fault; see the lines that start with bench: suspect");
  }
  const bool leaves_out_gpu = host_has_gpu && !run.on_gpu();
  if (leaves_out_gpu) warnings.emplace_back("this machine has a GPU, but the levels are the CPU's");
  if (!warnings.empty()) text += '\n';
  for (const std::string& warning : warnings) text += "Warning: " + warning + ".\n";
  return wrap_lines(text) + (leaves_out_gpu ? cuda_kokkos_advice : "");
}

std::string next_steps(const std::string& program, const std::string& json_file) {
  namespace fs = std::filesystem;
  std::error_code unknown;
  // ./run starts bench by its whole path.
  const fs::path relative = fs::path(program).lexically_relative(fs::current_path(unknown));
  const bool is_below = relative.has_parent_path() && *relative.begin() != "..";
  const fs::path bench = is_below ? relative : fs::path(program);
  const fs::path installed = fs::read_symlink("/proc/self/exe", unknown).parent_path();

  judge::TextRows rows;
  if (!json_file.empty() && fs::exists(installed / "bench-report", unknown)) {
    const std::string page = fs::path(json_file).replace_extension(".html").string();
    rows.push_back({fmt::format("{} {} -o {}", shell_word(bench.parent_path() / "bench-report"),
                                shell_word(json_file), shell_word(page)),
                    "# plot these results"});
  }
  rows.push_back({shell_word(bench) + " --suite=accept", "# test every part of this node"});
  rows.push_back({shell_word(bench) + " --help", "# see examples of the rest"});
  const std::string explained = align_columns(rows, "ll", "  ");
  for (auto& row : rows) row.pop_back();
  return "Next:\n" + (fits_console(explained) ? explained : align_columns(rows, "l", "  "));
}

}  // namespace memstrata
