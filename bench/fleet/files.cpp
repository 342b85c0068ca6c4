#include "bench/fleet/files.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <condition_variable>
#include <fstream>
#include <mutex>
#include <thread>

#include "core/base/errors.hpp"
#include "core/base/output_file.hpp"
#include "core/base/text.hpp"

namespace memstrata::fleet {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t own_key_within_bytes = 64;
// Adding a run to the fleet is serial, so more readers would only cost memory.
constexpr std::size_t most_readers = 32;
constexpr std::size_t address_space_per_reader = 256 << 20;
[[maybe_unused]] constexpr int kept_heap_bytes = 4 << 20;

bool holds_own_json(const fs::path& path) {
  std::string start(own_key_within_bytes, ' ');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return is_own_json(start);
}

class Search {
 public:
  void add_file(const fs::path& path) { files_.try_emplace(real_path(path), path); }

  void add_folder(const fs::path& folder) {
    if (!folders_.insert(real_path(folder)).second) return;
    std::error_code error;
    std::set<fs::path> entries;
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      entries.insert(entry->path());
    }
    if (error) leave_out(fmt::format("cannot read {}: {}", folder.string(), error.message()));
    for (const fs::path& path : entries) {
      const std::string name = lower_case(path.filename().string());
      if (name.starts_with('.')) continue;
      const fs::file_status status = fs::status(path, error);
      if (fs::is_directory(status)) {
        add_folder(path);
      } else if ((names_compression(name) ? fs::path(name).stem() : fs::path(name)).extension() ==
                 ".json") {
        // Reading a pipe could wait for ever.
        if (fs::exists(status) && !fs::is_regular_file(status)) {
          leave_out(path.string() + " is no regular file");
        } else if (!holds_own_json(path)) {
          add_file(path);
        }
      }
    }
  }

  ResultFiles found() const {
    ResultFiles result{.left_out = {left_out_.begin(), left_out_.end()}};
    for (const auto& [real, path] : files_) result.paths.emplace_back(path);
    return result;
  }

 private:
  // A path that leads nowhere is kept as it is, so that reading it can say what is wrong.
  static std::string real_path(const fs::path& path) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    return error ? path : real;
  }

  void leave_out(const std::string& cause) { left_out_.insert(printable(cause)); }

  std::map<std::string, std::string> files_;  // It maps a real path to the name that was found.
  std::set<std::string> folders_;
  std::set<std::string> left_out_;
};

// Each thread reserves a stack and a heap, which count against the limits of a login node.
std::size_t reader_count() {
  std::size_t count = std::min<std::size_t>(std::thread::hardware_concurrency(), most_readers);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    count = std::min<std::size_t>(count, limit.rlim_cur / address_space_per_reader);
  }
  return std::max<std::size_t>(count, 1);
}

// Calls `prepare(i)` for each i below `count` on several threads, and `finish(i, prepared)` for one
// at a time in the order of i. At most three for each thread are started and not finished.
template <class Prepare, class Finish>
void for_each_in_order(std::size_t count, const Prepare& prepare, const Finish& finish) {
  const std::size_t readers = reader_count();
  using Waiting = std::map<std::size_t, decltype(prepare(0))>;
  Waiting waiting;
  std::size_t started = 0;
  std::size_t finished = 0;
  std::exception_ptr failure;
  std::mutex mutex;
  std::condition_variable progress;
  const auto work = [&] {
    try {
      Waiting used;  // These are freed outside the lock, since that takes longer than `finish`.
      std::unique_lock lock(mutex);
      while (!failure && started < count) {
        if (started - finished >= 3 * readers) {
          progress.wait(lock);
          continue;
        }
        const std::size_t index = started++;
        lock.unlock();
        used.clear();
        auto prepared = prepare(index);
        lock.lock();
        waiting.emplace(index, std::move(prepared));
        for (; waiting.contains(finished); ++finished) {
          finish(finished, used.insert(waiting.extract(finished)).position->second);
        }
        progress.notify_all();
      }
    } catch (...) {
      const std::scoped_lock lock(mutex);
      failure = std::current_exception();
      progress.notify_all();
    }
  };
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < std::min(readers, count)) helpers.emplace_back(work);
  } catch (const std::system_error&) {
    // A login node may allow few threads, and those that did start can do all the work.
  }
  work();
  helpers.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

bool is_own_json(std::string_view start_of_file) {
  return start_of_file.substr(0, own_key_within_bytes).find(own_json_key) != std::string::npos;
}

ResultFiles find_results(const std::vector<std::string>& paths) {
  Search search;
  for (const std::string& path : paths) {
    std::error_code error;
    if (fs::symlink_status(path, error).type() == fs::file_type::not_found) {
      throw UsageError(fmt::format("cannot read {}: no such file or folder", path));
    }
    if (fs::is_directory(path, error)) {
      search.add_folder(path);
    } else {
      search.add_file(path);
    }
  }
  return search.found();
}

Fleet read_fleet(const ResultFiles& files, bool short_hosts, const Baselines& baselines) {
#ifdef __GLIBC__
  // By default glibc returns each file's buffers to the system, and faulting them in again for the
  // next file takes a third of the time.
  mallopt(M_MMAP_THRESHOLD, kept_heap_bytes);
  mallopt(M_TRIM_THRESHOLD, 2 * kept_heap_bytes);
#endif
  Fleet fleet;
  fleet.left_out = files.left_out;
  using RunOrCause = std::variant<PreparedRun, std::string>;
  const auto read = [&](std::size_t file) -> RunOrCause {
    try {
      return PreparedRun(files.paths[file], short_hosts, baselines);
    } catch (const UsageError& error) {
      return printable(error.what());
    }
  };
  bool defers = true;
  std::optional<double> newest;
  std::set<std::pair<double, std::size_t>> ahead;
  const auto add = [&](std::size_t file, const RunOrCause& result) {
    const auto* prepared = std::get_if<PreparedRun>(&result);
    if (prepared == nullptr) {
      fleet.left_out.push_back(std::get<std::string>(result));
    } else if (defers && is_ahead(prepared->time)) {
      ahead.emplace(prepared->time, file);
    } else {
      fleet.add(*prepared);
      newest = std::max(newest.value_or(prepared->time), prepared->time);
    }
  };
  for_each_in_order(files.paths.size(), read, add);

  // A run of a host with a wrong clock would stay its last for years. But if such files follow on
  // from the others, it is this machine's clock that is wrong.
  defers = false;
  for (const auto& [time, file] : ahead) {
    if (time > newest.value_or(time) + long_ago) {
      fleet.left_out.push_back(printable(fmt::format("{}: its date, {}, lies in the future",
                                                     files.paths[file].string(), day_of(time))));
    } else {
      add(file, read(file));
    }
  }
  fleet.join_stray_groups();
  return fleet;
}

}  // namespace memstrata::fleet
