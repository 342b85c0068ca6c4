#include <fmt/format.h>
#include <getopt.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <iostream>
#include <map>
#include <optional>
#include <set>

#include "bench/measure/mpi/world.hpp"
#include "bench/profile/labels.hpp"
#include "bench/profile/profile.hpp"
#include "bench/profile/records.hpp"
#include "core/base/errors.hpp"
#include "core/base/text.hpp"

namespace memstrata::profile {
namespace {

namespace fs = std::filesystem;

constexpr Log messages{"bench-profile"};

constexpr std::string_view help_text =
    R"(Runs an unchanged Kokkos program, and sets its kernels beside this machine's measured limits.

Usage: bench-profile [options] -- PROGRAM [ARGUMENTS...]

Options:
  -o, --output FILE   Write the profile there as JSON too; an MPI rank writes FILE with .rankN added
  --limits FILE       Take the limits from this result of bench; by default from a short, cached run
  --measure-limits    Measure the limits again, and replace the cached ones
  --no-limits         Measure no limits
  --times-only        Read no counters of the GPU and check no copy, which is quicker
  -h, --help          This text
  --version           The version

The profile goes to standard error. The exit code is the program's; 2 for bad usage or an output
that cannot be written; 126 or 127 if the program cannot start.
)";

struct Options {
  std::string output;
  std::string limits;
  bool refresh = false;
  bool no_limits = false;
  bool times_only = false;
  Command command;
};

// Returns nothing once it has printed the help or the version.
std::optional<Options> parse_options(int argc, char** argv) {
  static const std::array<option, 8> known = {{{"output", required_argument, nullptr, 'o'},
                                               {"limits", required_argument, nullptr, 'l'},
                                               {"measure-limits", no_argument, nullptr, 'm'},
                                               {"no-limits", no_argument, nullptr, 'n'},
                                               {"times-only", no_argument, nullptr, 't'},
                                               {"help", no_argument, nullptr, 'h'},
                                               {"version", no_argument, nullptr, 'v'}}};
  Options options;
  for (int key = 0; (key = getopt_long(argc, argv, "+:o:h", known.data(), nullptr)) != -1;) {
    if (key == 'h' || key == 'v') {
      std::cout << (key == 'h' ? help_text : "memstrata " MEMSTRATA_PROFILE_VERSION "\n");
      return std::nullopt;
    }
    if (key == '?') throw UsageError(quoted_input(argv[optind - 1]) + " is no option; see --help");
    const bool takes_value = key == 'o' || key == 'l';
    if (key == ':' || (takes_value && (*optarg == 0 || std::string_view(optarg) == "--"))) {
      throw UsageError("-o and --limits need the name of a file");
    }
    if (takes_value) (key == 'o' ? options.output : options.limits) = optarg;
    options.refresh |= key == 'm';
    options.no_limits |= key == 'n';
    options.times_only |= key == 't';
  }
  options.command.assign(argv + optind, argv + argc);
  if (options.command.empty()) throw UsageError("give the program to run; see --help");
  if (std::ranges::count(std::array{options.refresh, options.no_limits, !options.limits.empty()},
                         true) > 1) {
    throw UsageError("give only one of --limits, --measure-limits and --no-limits");
  }
  return options;
}

// The build folder and an installation both have bench beside this program.
fs::path own_folder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

fs::path tool_library() {
  for (const char* folder : {MEMSTRATA_PROFILE_LIBRARY_FOLDER, "../lib"}) {
    const fs::path library = own_folder() / folder / "memstrata/libmemstrata_profile.so";
    if (fs::exists(library)) return library.lexically_normal();
  }
  throw UsageError("this installation lacks memstrata/libmemstrata_profile.so");
}

// "profile.rank3.json"
fs::path with_mark(const fs::path& output, const std::string& mark) {
  if (mark.empty() || (fs::exists(output) && !fs::is_regular_file(output))) return output;
  return fs::path(output).replace_extension(mark + output.extension().string());
}

std::string mark_of(const Job& job) { return job.rank ? fmt::format("rank{}", *job.rank) : ""; }

OutputFile checked_output(const fs::path& path, const Options& options) {
  if (lower_case(path.extension().string()) != ".json") require_no_foreign_format(path, ".json");
  // The program's arguments may name its inputs and its own outputs.
  std::vector<fs::path> inputs(options.command.begin(), options.command.end());
  inputs.emplace_back(options.limits);
  require_no_input(path, "-o", inputs);
  require_same_kind(path, profile_kind());
  return OutputFile(path);
}

// Returns the existing files whose names are the output's with a mark that starts so.
std::set<fs::path> marked_files(const fs::path& output, const std::string& start) {
  std::set<fs::path> files;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(fs::absolute(output).parent_path(), absent)) {
    const bool is_marked = file.filename().string().starts_with(output.stem().string() + start);
    if (is_marked && file.extension() == output.extension()) {
      files.insert(output.parent_path() / file.filename());
    }
  }
  return files;
}

// A run with other ranks or processes leaves files that would pass for this run's.
void name_earlier_outputs(const fs::path& output, const std::set<fs::path>& written) {
  std::set<fs::path> files = marked_files(output, ".rank");
  files.merge(marked_files(output, ".process"));
  if (fs::is_regular_file(output)) files.insert(output);
  for (const fs::path& file : written) files.erase(file);
  if (files.empty()) return;
  messages.note(fmt::format(
      "{} not of this run",
      files.begin()->string() +
          (files.size() == 1 ? " is" : fmt::format(" and {} more like it are", files.size() - 1))));
}

LimitsRequest request_of(const Options& options, bool has_ranks) {
  LimitsRequest request{
      .bench = own_folder() / "bench", .whole_host = has_ranks, .refresh = options.refresh};
  for (const std::string& word : options.command) {
    for (const char* start :
         {"--kokkos-num-threads=", "--kokkos-threads=", "--kokkos-device-id="}) {
      if (word.starts_with(start)) request.kokkos_options.push_back(word);
    }
  }
  return request;
}

MachineLimits limits_for(const Options& options, const LimitsRequest& request) {
  if (options.no_limits) return {.problem = "--no-limits was given"};
  return options.limits.empty() ? cached_or_measured_limits(request, messages)
                                : given_limits(options.limits, request);
}

// Beside a GPU, the host takes longer to measure and is more often disturbed, and few programs need
// its limits. So they are measured only once a program has shown that it does.
void add_host_limits(MachineLimits& limits, LimitsRequest request,
                     const std::vector<Record>& records) {
  const auto needs_them = [&limits](const Record& record) {
    return make_profile(record, {}, limits).lacks_host_limits;
  };
  if (limits.host.empty() || std::ranges::none_of(records, needs_them)) return;
  request.of_host_beside_gpu = true;
  const MachineLimits host = cached_or_measured_limits(request, messages);
  if (!host.problem.empty()) messages.note(host.problem);
  for (const judge::Limits& device : host.devices) {
    if (!device.is_gpu) limits.devices.push_back(device);
  }
  limits.doubtful |= host.doubtful;
}

// Records tell how many ranks share a host or a GPU, even where the launcher does not.
std::vector<Job> jobs_of(const std::vector<Record>& records, bool trusts_variables) {
  std::vector<Job> jobs;
  std::map<std::string, std::map<int, int>> ranks_on;
  for (const Record& record : records) {
    const Job& job = jobs.emplace_back(trusts_variables ? job_in(record.header) : Job());
    if (!job.rank) continue;
    ++ranks_on[record.header.host.data()][*job.rank];
    if (record.header.gpu_uuid[0] != 0) ++ranks_on[record.header.gpu_uuid.data()][*job.rank];
  }
  for (std::size_t n = 0; n < records.size(); ++n) {
    const auto count = [&](const char* place) { return static_cast<int>(ranks_on[place].size()); };
    const int on_host = count(records[n].header.host.data());
    if (on_host > 1) jobs[n].ranks_on_host = std::max(jobs[n].ranks_on_host, on_host);
    jobs[n].ranks_on_gpu = std::max(count(records[n].header.gpu_uuid.data()), 1);
  }
  return jobs;
}

// Returns whether the file was written, and then adds it to `written`.
bool save_profile(const Profile& profile, const std::string& mark, const Options& options,
                  const Ending& ending, std::set<fs::path>& written) {
  if (options.output.empty()) return true;
  try {
    const fs::path path = with_mark(options.output, mark);
    checked_output(path, options).write(to_json(profile, options.command, ending));
    written.insert(path);
    return true;
  } catch (const UsageError& failure) {
    messages.note(failure.what());
    return false;
  }
}

// An earlier profile is replaced even so, or it would pass for this run's.
bool report_nothing(const Job& job, const Options& options, const Ending& ending,
                    std::set<fs::path>& written) {
  const std::string program = safe_text(options.command.front());
  const Profile empty{
      .program = program,
      .host = safe_text(host_name()),
      .job = job,
      .seconds = ending.seconds,
      .idle_seconds = ending.seconds,
      .caveats = {fmt::format("{} {}, and nothing was collected. It did not reach "
                              "Kokkos::initialize, or its Kokkos was built without "
                              "Kokkos_ENABLE_LIBDL, or it runs without this environment.",
                              program, ending.describe())}};
  messages.note(empty.caveats.front());
  return save_profile(empty, mark_of(job), options, ending, written);
}

// Returns whether every file was written.
bool report(const std::vector<Record>& records, const std::vector<Job>& jobs,
            const MachineLimits& limits, const Options& options, const Ending& ending,
            std::set<fs::path>& written) {
  bool saved = true;
  std::map<std::string, int> processes;
  for (std::size_t n = 0; n < records.size(); ++n) {
    Profile profile = make_profile(records[n], jobs[n], limits);
    if (!profile.finalized || !ending.succeeded()) {
      profile.caveats.push_back(fmt::format(
          "The program {}{}.", ending.describe(),
          profile.finalized ? ""
                            : " before Kokkos::finalize; this is what was collected until then"));
    }
    if (profile.kernels.empty() && profile.copies.empty()) {
      profile.caveats.emplace_back("The program ran no Kokkos kernel and no deep copy.");
    }
    std::string mark = mark_of(jobs[n]);
    if (const int earlier = processes[mark]++; earlier > 0) {
      mark += fmt::format("{}process{}", mark.empty() ? "" : ".", earlier + 1);
    }
    const bool is_saved = save_profile(profile, mark, options, ending, written);
    saved &= is_saved;
    // The tables of all ranks would bury each other.
    const bool is_in_file = is_saved && !options.output.empty();
    if (jobs[n].rank.value_or(0) == 0 || !is_in_file) std::cerr << to_text(profile);
    if (is_in_file && !mark.empty() && (jobs[n].rank.value_or(0) == 0 || !profile.finalized)) {
      messages.note(fmt::format("wrote {}{}{}", with_mark(options.output, mark).string(),
                                profile.finalized ? "" : " of a process that ended early",
                                jobs[n].rank ? "; each rank has its own file" : ""));
    }
  }
  return saved;
}

Ending profile_program(const Options& options) {
  find_program(options.command.front());
  // A shell from srun --pty has the variables of a rank without being one.
  const Job inherited = job_in(own_environment());
  const Job own_job = launched_processes() != 0 ? inherited : Job();
  const bool starts_ranks = is_launcher(options.command.front());
  if (!options.output.empty()) {
    checked_output(with_mark(options.output, starts_ranks ? "rank0" : mark_of(own_job)), options);
    // The number of ranks is unknown until they have run, so any rank's file may be written.
    for (const fs::path& file : marked_files(options.output, ".rank")) {
      if (starts_ranks) checked_output(file, options);
    }
  }
  Environment environment = environment_with_tool(options.command, tool_library(), messages);
  const LimitsRequest request =
      request_of(options, starts_ranks || (own_job.rank && own_job.ranks_on_host != 1));
  MachineLimits limits = limits_for(options, request);

  // Ranks on other hosts can reach only a folder that the hosts share.
  const char* const temporary = std::getenv("TMPDIR");
  const bool has_temporary = temporary != nullptr && fs::is_directory(temporary);
  const fs::path local = has_temporary ? temporary : "/tmp";
  const RecordFolder folder(starts_ranks && access(".", W_OK) == 0 ? fs::current_path() : local);
  environment[folder_variable] = folder.path();
  if (options.times_only) environment[budget_variable] = "0";
  Ending ending = run_in_foreground(options.command, environment);

  // A closed pipe or a limit on files must not change the program's exit code.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  const std::vector<Record> records = folder.read(messages);
  if (MEMSTRATA_HAS_GPU_BACKEND && ending.signal == 0) add_host_limits(limits, request, records);
  const bool trusts_variables = own_job.rank || starts_ranks || !inherited.rank;
  std::set<fs::path> written;
  const bool saved = records.empty() ? report_nothing(own_job, options, ending, written)
                                     : report(records, jobs_of(records, trusts_variables), limits,
                                              options, ending, written);
  // A rank does not know which files the others have written.
  if (saved && !written.empty() && !own_job.rank) name_earlier_outputs(options.output, written);
  if (!saved && ending.succeeded()) ending.exit_code = exit_code::usage;
  return ending;
}

}  // namespace
}  // namespace memstrata::profile

int main(int argc, char** argv) {
  using namespace memstrata::profile;
  return messages.exit_code_of([&] {
    const auto options = parse_options(argc, argv);
    if (!options) return memstrata::exit_code::passed;
    try {
      const Ending ending = profile_program(*options);
      if (ending.signal != 0) die_by(ending.signal);
      return ending.exit_code;
    } catch (const CannotStart& failure) {
      return messages.error(failure.message, failure.exit_code);
    }
  });
}
