#include <fmt/format.h>

#include <algorithm>

#include "bench/report/formats.hpp"
#include "bench/results/build_info.hpp"
#include "core/base/console.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/kokkos/backend.hpp"

namespace memstrata {
namespace {

// Returns JSON on one line, with spaces at which the line can be broken.
std::string spaced_json(const Json& value) {
  std::string text = value.dump(0, ' ', false, Json::error_handler_t::replace);
  std::ranges::replace(text, '\n', ' ');
  return text;
}

}  // namespace

std::string context_summary(const Json& context) {
  const auto text = [&context](const char* key) { return context.at(key).get<std::string>(); };
  std::string summary =
      fmt::format("{}, {}", text("device_name"), format_bytes(context.at("device_memory_bytes")));
  if (context.contains("peak_bytes_per_second")) {
    const double peak = context.at("peak_bytes_per_second");
    summary += fmt::format(", peak {} GB/s", format_number(peak / 1e9));
  }
  const int threads = context.at("threads");
  summary += fmt::format("\nmemstrata {} ({}), Kokkos {}, {} backend, {} thread{}\n",
                         text("memstrata_version"), text("memstrata_commit"),
                         text("kokkos_version"), text("backend"), threads, threads == 1 ? "" : "s");
  if (text("backend") == "serial" && context.at("num_cpus").get<int>() > 1) {
    summary += "Serial uses one core. To measure all: MEMSTRATA_BACKEND=openmp ./run\n";
  }
  if (context.contains("gpu_name"))
    summary += "Native CUDA cases run on " + text("gpu_name") + ".\n";
  if (context.contains("ranks")) {
    summary +=
        fmt::format("{} ranks; the metrics are their medians.\n", context.at("ranks").size());
  }
  if (context.at("flush_cache") == true) summary += "The caches are flushed before every pass.\n";
  if (context.contains("kokkos_tool_loaded"))
    summary += "A Kokkos tool is loaded, and may slow every kernel.\n";
  if (text("build_type") == "Debug") summary += "A debug build: its rates are too low.\n";
  return summary;
}

std::string info_text(const Json& context) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [key, value] : context.items()) {
    if (key == "caches" || key == "command_line") continue;
    if (key == "device_caches") {
      for (const Json& cache : value) {
        rows.push_back({fmt::format("device_cache_l{}", cache.at("level").get<int>()),
                        fmt::format("{} x {}", cache.at("instances").get<int>(),
                                    format_bytes(cache.at("bytes")))});
      }
    } else if (value.is_string()) {
      rows.push_back({printable(key), printable(value.get<std::string>())});
    } else if (key.ends_with("_bytes")) {
      rows.push_back({key, format_bytes(value)});
    } else if (key.ends_with("_hz")) {
      rows.push_back({key, format_number(value.get<double>() / 1e6) + " MHz"});
    } else if (key.ends_with("_bytes_per_second")) {
      rows.push_back({key, format_number(value.get<double>() / 1e9) + " GB/s"});
    } else {
      rows.push_back({key, spaced_json(value)});
    }
  }
  return wrap_lines(align_columns(rows, "ll"));
}

std::string version_text() {
  return fmt::format("memstrata {} ({}), Kokkos {}, {} backend\n", build_info::version,
                     build_info::commit, kokkos_version(), backend_name());
}

}  // namespace memstrata
