#include "bench/measure/energy/setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>
#include <thread>

#include "core/base/errors.hpp"
#include "core/base/output_file.hpp"
#include "core/base/stopwatch.hpp"

namespace memstrata {
namespace {

namespace fs = std::filesystem;

template <class T>
std::string cell(const std::optional<T>& value) {
  return value ? fmt::format("{}", *value) : "";
}

std::string to_csv(const Trace& trace, const Window& window, const Counters& facts) {
  std::string text = "seconds,joules,watts,celsius,clock_hz,throttle_reasons,in_window";
  std::string constants;
  for (const auto& [name, value] : facts) {
    text += ',' + name;
    constants += fmt::format(",{}", value);
  }
  text += '\n';
  for (std::size_t r = 0; r < trace.readings.size(); ++r) {
    const TimedReading& reading = trace.readings[r];
    text +=
        fmt::format("{:.6f},{:.6f},{},{},{},{},{:d}{}\n", reading.seconds,
                    reading.joules - trace.readings.front().joules, cell(reading.watts),
                    cell(reading.celsius), cell(reading.clock_hz), cell(reading.throttle_reasons),
                    r >= window.first && r <= window.last, constants);
  }
  return text;
}

std::string file_stem(std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; },
      '_');
  return name;
}

fs::path trace_path(const EnergyOptions& options, const std::string& name) {
  return fs::path(options.trace_folder) / (file_stem(name) + ".csv");
}

// Batches grow long, since after each the device idles for as long as a reading holds the driver.
Trace trace_workload(const EnergyMeter& meter, double seconds, Workload* workload,
                     const std::function<void()>& fence) {
  const std::chrono::duration<double> batch_time(seconds / 12);
  std::int64_t batch = 1;
  return record(meter.read, seconds, [&]() -> std::int64_t {
    if (workload == nullptr) {
      std::this_thread::sleep_for(batch_time);
      return 0;
    }
    const Stopwatch stopwatch;
    const std::int64_t passes = batch;
    for (std::int64_t pass = 0; pass < passes; ++pass) workload->run();
    fence();
    if (stopwatch.seconds() < batch_time.count()) batch *= 2;
    return passes;
  });
}

}  // namespace

void prepare_trace_folder(const EnergyOptions& options) {
  if (options.trace_folder.empty()) return;
  std::error_code error;
  fs::create_directories(options.trace_folder, error);
  if (error) throw UsageError("cannot write " + options.trace_folder + ": " + error.message());
  OutputFile(trace_path(options, "trace"));  // NOLINT(bugprone-unused-raii): it tries the folder.
}

std::vector<fs::path> earlier_traces(const EnergyOptions& options, const std::vector<Case>& cases) {
  std::set<std::string> stems;
  for (const Case& one : cases) stems.insert(file_stem(one.name));
  std::vector<fs::path> found;
  std::error_code absent;
  for (const auto& file : fs::directory_iterator(options.trace_folder, absent)) {
    const std::string name = file.path().filename();
    for (std::size_t end = 0; end < name.size() && name.ends_with(".csv"); ++end) {
      if (name[end] == '_' && stems.contains(name.substr(0, end))) found.push_back(file);
    }
  }
  return found;
}

EnergyProbe make_energy_probe(const EnergyMeter& meter, const EnergyOptions& options,
                              const std::function<void()>& fence, const std::string& name,
                              const std::function<void(const std::string&)>& show_progress,
                              std::string& unwritten) {
  return {.tolerance = options.tolerance,
          .coverage = meter.coverage,
          .trace =
              [=, &meter](Workload* workload) {
                // A fifth of a trace is left out.
                return trace_workload(meter, options.window_seconds * 1.25, workload, fence);
              },
          .show_progress =
              [=](const std::string& kernel, int attempt) {
                show_progress(fmt::format("energy of {}, try {} of {}", kernel, attempt,
                                          EnergyProbe::max_attempts));
              },
          .save =
              [=, &unwritten](const std::string& kernel, const Trace& trace, const Window& window,
                              const Counters& facts) {
                if (options.trace_folder.empty()) return;
                try {
                  OutputFile(trace_path(options, name + "_" + kernel))
                      .write(to_csv(trace, window, facts));
                } catch (const UsageError& error) {
                  unwritten = error.what();
                }
              }};
}

}  // namespace memstrata
