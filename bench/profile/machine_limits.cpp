#include "bench/profile/machine_limits.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <optional>
#include <sstream>

#include "bench/judge/reading.hpp"
#include "bench/judge/text.hpp"
#include "bench/profile/tool/record.hpp"
#include "core/base/digest.hpp"
#include "core/base/errors.hpp"
#include "core/base/output_file.hpp"
#include "core/base/text.hpp"

namespace memstrata::profile {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view bench_backend = MEMSTRATA_PROFILE_BACKEND;
constexpr const char* stamp_key = "limits_stamp";

std::string text_of_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [name](auto start) { return name.starts_with(start); });
}

bool chooses_threads(std::string_view name) {
  return starts_with_any(name, {"OMP_", "GOMP_", "KMP_", "KOKKOS_NUM_THREADS"});
}

// bench must neither join the program's MPI job nor load a tool.
Environment bench_environment(const LimitsRequest& request) {
  Environment environment = own_environment();
  std::erase_if(environment, [&request](const auto& variable) {
    return (request.whole_host && chooses_threads(variable.first)) ||
           starts_with_any(variable.first, {"OMPI_", "PMI_", "PMIX_", "PALS_", "MPI_LOCAL",
                                            "SLURM_", "KOKKOS_TOOLS", "KOKKOS_PROFILE",
                                            "KOKKOS_MAP_DEVICE", folder_variable});
  });
  return environment;
}

Captured run_bench(const LimitsRequest& request, Command words) {
  words.insert(words.begin(), {request.bench.string(), "--benchmark_format=json"});
  if (!request.whole_host) {
    words.insert(words.end(), request.kokkos_options.begin(), request.kokkos_options.end());
  }
  try {
    return run_captured(words, bench_environment(request), request.whole_host);
  } catch (const CannotStart& failure) {
    return {.ending = {.exit_code = failure.exit_code}, .errors = failure.message};
  }
}

std::string failure_of_bench(const Captured& run) {
  std::vector<std::string> lines = split(run.errors, '\n');
  std::erase(lines, "");
  return fmt::format("bench {}{}", run.ending.describe(),
                     lines.empty() ? "" : " (" + printable(lines.back()) + ')');
}

// On the host, the program may run kernels on all threads or on one.
Command limit_cases(bool of_host_beside_gpu) {
  Command words = {"--benchmark_min_time=0.05s", "--benchmark_min_warmup_time=0.02s"};
  const auto add_levels = [&words](const Command& place) {
    for (const Command& sweep :
         {Command{"Bandwidth", "op=read"}, Command{"Bandwidth", "level=dram", "op=copy"}}) {
      words.insert(words.end(), sweep.begin(), sweep.end());
      words.insert(words.end(), place.begin(), place.end());
    }
  };
  add_levels(of_host_beside_gpu ? Command{"space=host"} : Command{});
  if (of_host_beside_gpu || (!MEMSTRATA_HAS_GPU_BACKEND && bench_backend != "serial")) {
    add_levels({"space=host", "threads=1"});
  }
  if (of_host_beside_gpu) return words;
  words.emplace_back("Flops");
  if (bench_backend == "cuda" && MEMSTRATA_NATIVE_CUDA) {
    words.insert(words.end(), {"Transfer", "direction=h2d,d2h", "size=64MiB"});
  }
  return words;
}

std::string digest_of(std::string_view text) {
  input::Digest digest;
  digest.add_all(text);
  return digest.text();
}

// Returns what this process was given that changes the rates. Each setting has its own cache file.
std::string settings_of(const LimitsRequest& request) {
  std::string text = request.bench.string() + (request.whole_host ? " for ranks\n" : "\n");
  if (request.of_host_beside_gpu) text += "of the host\n";
  for (const auto& [name, value] : bench_environment(request)) {
    const bool chooses_gpu = name.ends_with("_VISIBLE_DEVICES") || name == "ZE_AFFINITY_MASK" ||
                             starts_with_any(name, {"KOKKOS_DEVICE_ID", "CUDA_MPS_ACTIVE"});
    if (chooses_threads(name) || (chooses_gpu && !request.whole_host)) {
      text += fmt::format("{}={}\n", name, value);
    }
  }
  // A rank's own CPUs do not count, since bench then takes all that the cgroup allows.
  if (request.whole_host) return text + text_of_file("/proc/self/cpuset");
  for (const std::string& line : split(text_of_file("/proc/self/status"), '\n')) {
    if (starts_with_any(line, {"Cpus_allowed_list", "Mems_allowed_list"})) text += line;
  }
  std::string address;
  std::string memory_policy;
  std::ifstream("/proc/self/numa_maps") >> address >> memory_policy;
  return text + memory_policy + judge::joined(request.kokkos_options, " ");
}

// Hardware and drivers change only with a restart, so that and a new build end a cached result.
std::string stamp_of(const LimitsRequest& request) {
  struct stat build {};
  stat(request.bench.c_str(), &build);
  return digest_of(fmt::format("{} {} {} {} {}", host_name(), settings_of(request), build.st_size,
                               build.st_mtime, text_of_file("/proc/sys/kernel/random/boot_id")));
}

// Returns an empty path for a user without a home.
fs::path cache_file(const LimitsRequest& request) {
  Environment environment = own_environment();
  fs::path folder = environment["XDG_CACHE_HOME"];
  if (!folder.is_absolute()) folder = fs::path(environment["HOME"]) / ".cache";
  if (!folder.is_absolute()) return {};
  return folder / "memstrata" /
         fmt::format("limits-{}-{}.json", host_name(), digest_of(settings_of(request)));
}

// Returns nothing unless the text is a result with this stamp.
std::optional<judge::Run> stamped_run(const std::string& text, const std::string& stamp) {
  try {
    judge::Run run = judge::parse_run(text, "bench");
    if (run.context[stamp_key].text() == stamp && run.complete()) return run;
  } catch (const UsageError&) {
    return {};
  }
  return {};
}

bool was_held_back(const judge::Run& run) {
  return std::ranges::any_of(run.cases, [](const judge::CaseResult& result) {
    const auto is_set = [&result](const char* flag) { return result.median(flag) > 0; };
    // Arithmetic alone can reach a sound GPU's power cap.
    return judge::measures_limit(result) &&
           (is_set("disturbed") || is_set("shrunk_into_cache") ||
            (is_set("throttled") && is_set("dram_bytes_per_second")));
  });
}

int count_of(const judge::Fact& fact) {
  return static_cast<int>(std::clamp(fact.number().value_or(0), 0.0, 1e9));
}

MachineLimits limits_in(const judge::Run& run, std::string source, std::string host) {
  return {.devices = judge::measured_limits(run),
          .source = std::move(source),
          .doubtful = was_held_back(run),
          .host = std::move(host),
          .gpu_name = run.on_gpu() ? run.device_model() : "",
          .host_cpus = count_of(run.context["host_cpu_count"]),
          .host_gpus = count_of(run.context["host_gpu_count"])};
}

// The right to measure, among one user's processes on this host. The lock's file is local, since a
// home may be shared. It also hands a result that is not cached to those that waited for it.
class Turn {
 public:
  Turn() : arrival_(std::chrono::system_clock::now()) {
    for (const char* folder : {"/dev/shm", "/tmp"}) {
      const std::string path = fmt::format("{}/memstrata-limits-{}.lock", folder, getuid());
      file_ = open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
      struct stat status {};
      if (fstat(file_, &status) == 0 && status.st_uid == getuid() && status.st_nlink == 1) break;
      close(file_);
      file_ = -1;
    }
    lock(F_RDLCK, present_byte);
    lock(F_WRLCK, measuring_byte);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  // Waits for all that are present, since a program that started now would disturb them.
  ~Turn() {
    lock(F_UNLCK, measuring_byte);
    lock(F_UNLCK, present_byte);
    lock(F_WRLCK, present_byte);
    close(file_);
  }

  // Returns what another process has left under this stamp since this one arrived.
  std::optional<std::string> handed_over(const std::string& stamp) const {
    std::ifstream file(fmt::format("/proc/self/fd/{}", file_));
    std::string found;
    std::int64_t left_at = 0;
    if (!(file >> found >> left_at) || found != stamp) return {};
    if (left_at < arrival_.time_since_epoch().count()) return {};
    std::ostringstream text;
    text << (file >> std::ws).rdbuf();
    return text.str();
  }

  // If this fails, the next process measures again.
  bool hand_over(const std::string& stamp, const std::string& text) const {
    const auto now = std::chrono::system_clock::now().time_since_epoch().count();
    const std::string contents = fmt::format("{} {}\n{}", stamp, now, text);
    return ftruncate(file_, 0) == 0 && pwrite(file_, contents.data(), contents.size(), 0) > 0;
  }

 private:
  static constexpr off_t measuring_byte = 0;
  static constexpr off_t present_byte = 1;

  void lock(short type, off_t byte) const {
    struct flock range {};
    range.l_type = type;
    range.l_start = byte;
    range.l_len = 1;
    fcntl(file_, F_OFD_SETLKW, &range);
  }

  std::chrono::system_clock::time_point arrival_;
  int file_ = -1;
};

void save(const fs::path& cache, const std::string& text, const Log& log) {
  try {
    std::error_code reported_below;
    fs::create_directories(cache.parent_path(), reported_below);
    OutputFile(cache).write(text);
  } catch (const UsageError& failure) {
    log.note(fmt::format("the limits are not cached: {}", failure.what()));
  }
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

MachineLimits given_limits(const std::string& path, const LimitsRequest& request) {
  const judge::Run run = judge::read_run(path);
  judge::require_measured(run);
  const auto refuse = [&path](const std::string& cause) {
    throw UsageError(fmt::format("cannot take limits from {}: {}", path, cause));
  };
  if (run.ranks.front().ranks_on_host > 1) refuse("its ranks shared a host");
  if (!run.optimized()) refuse("it is from a build that was not optimized");
  MachineLimits limits = limits_in(run, printable(path), "");
  const auto has_dram = [](const judge::Limits& device) { return bool(device.rate_of("dram")); };
  if (std::ranges::none_of(limits.devices, has_dram)) {
    refuse("it has no rate of DRAM; make one with bench Bandwidth Flops Transfer");
  }

  const Captured info = run_bench(request, {"--info"});
  const judge::Fact here = judge::parse_context(info.output);
  if (here.is_null()) refuse("this machine is unknown, since " + failure_of_bench(info));
  const std::string& cpu = here["host_cpu"].text();
  limits.gpu_name = here[MEMSTRATA_HAS_GPU_BACKEND ? "device_name" : "gpu_name"].text();
  limits.host_cpus = count_of(here["host_cpu_count"]);
  limits.host_gpus = count_of(here["host_gpu_count"]);
  const std::string& measured = run.context["device_name"].text();
  const std::string& own = run.on_gpu() ? limits.gpu_name : cpu;
  // A build without CUDA sees no GPU, and then only the program's record can tell.
  const bool can_tell = !own.empty() || MEMSTRATA_NATIVE_CUDA;
  if (can_tell && own != measured) {
    refuse(fmt::format("it is from {}, and this machine has {}", measured,
                       own.empty() ? "no GPU" : own));
  }
  std::erase_if(limits.devices, [&cpu](const judge::Limits& device) {
    return !device.is_gpu && device.device_name != cpu;
  });
  return limits;
}

MachineLimits cached_or_measured_limits(const LimitsRequest& request, const Log& log) {
  const Turn turn;
  const std::string stamp = stamp_of(request);
  const fs::path cache = cache_file(request);
  if (const auto run = stamped_run(request.refresh ? "" : text_of_file(cache), stamp)) {
    return limits_in(*run, "a run of bench on " + run->context["date"].text().substr(0, 10),
                     host_name());
  }

  // This is bench's result, or else the cause of its failure.
  std::optional<std::string> outcome = turn.handed_over(stamp);
  const bool measures = !outcome;
  if (measures) {
    log.note(fmt::format("measuring {} limits, which takes a few seconds",
                         request.of_host_beside_gpu ? "the host's" : "this machine's"));
    Command words = limit_cases(request.of_host_beside_gpu);
    words.push_back(fmt::format("--benchmark_context={}={}", stamp_key, stamp));
    const Captured run = run_bench(request, words);
    const bool has_result = run.ending.succeeded() && stamped_run(run.output, stamp);
    outcome = has_result ? run.output : failure_of_bench(run);
    turn.hand_over(stamp, *outcome);
  }
  const auto run = stamped_run(*outcome, stamp);
  if (!run) return {.problem = *outcome};
  MachineLimits limits = limits_in(*run, "a run of bench just now", host_name());
  if (measures && !limits.doubtful && !cache.empty()) save(cache, *outcome, log);
  return limits;
}

}  // namespace memstrata::profile
