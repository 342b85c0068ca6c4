#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/family/family.hpp"

namespace memstrata {

// How long a case is timed.
struct TimingOptions {
  double min_seconds = 0.25;
  std::optional<std::int64_t> iterations;  // in place of min_seconds
  double warm_up_seconds = 0.05;
};

struct EnergyOptions {
  bool every_case = false;
  double tolerance = 0.1;
  double window_seconds = 2;
  std::string trace_folder;
  std::string powercap_folder = "/sys/class/powercap";
};

struct Options {
  std::vector<std::string> command_line;
  std::vector<std::string> words;  // families and their axes
  std::vector<std::string> kokkos_arguments;
  std::vector<std::string> benchmark_arguments;  // those left for Google Benchmark to read
  std::string run_id;  // This random text ties a result to its energy traces.
  bool offers_advice = false;

  bool help = false;
  bool kokkos_help = false;
  bool version = false;
  bool info = false;
  bool list = false;
  bool list_names = false;

  std::optional<Suite> suite;
  std::string suite_name;
  // With any of these, a mode chooses the suite's cases, whatever `suite` says.
  bool accept = false;
  bool model = false;
  bool soak = false;
  double soak_seconds = 300;
  std::string advise;
  std::vector<std::string>
      advise_words;  // With --advise, the user's words are here and not in `words`.
  std::string advise_out;
  std::string order_out;
  std::string filter;
  std::optional<int> device;
  // Checks of a node cover every visible GPU, unless --device or a launcher gives the process one.
  bool covers_every_gpu = false;
  std::optional<double> host_peak;  // bytes a second
  std::uint64_t seed = 1;
  bool flush_cache = false;
  TimingOptions timing;
  int repetitions = 1;
  EnergyOptions energy;
  std::string expect;
  std::optional<double> expect_tolerance;  // Without it, each kind of metric has its own.
  double tolerance = 0.1;                  // This is for the outliers among ranks.
  double rank_timeout_seconds = 300;

  // A whole suite of benchmarks ends with a summary, and omits what does not apply to the machine.
  bool is_whole_suite = false;
  bool saves_to_new_file = false;  // The default run does, since the user has named no output.

  std::string format = "console";
  std::string out;
  std::string out_format = "json";
  std::string time_unit;  // empty: the console chooses, and files have ns
  std::string color = "auto";
  std::map<std::string, std::string> grid_choices;  // by the option of a family's Grids
  bool report_aggregates_only = false;
  bool display_aggregates_only = false;
  std::map<std::string, std::string> context;
};

// Throws UsageError.
Options parse_options(const std::vector<std::string>& command_line,
                      const std::vector<Family>& families, bool offers_advice = false);

std::string options_help(const std::vector<Family>& families, bool offers_advice);

}  // namespace memstrata
