// The functions that Kokkos looks up in a tool's library. Their signatures are the same from Kokkos
// 3.4 to 5, so they are declared here and no header of Kokkos is needed.

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <memory>
#include <utility>

#include "bench/profile/tool/session.hpp"

namespace memstrata::profile {

struct SpaceHandle {
  std::array<char, 64> name;

  std::string_view text() const { return {name.data(), strnlen(name.data(), name.size() - 1)}; }
};

struct ToolSettings {
  bool requires_global_fencing;
  std::array<bool, 255> padding;
};

struct ToolProgrammingInterface {
  void (*fence)(std::uint32_t device);
  std::array<void (*)(), 31> padding;
};

namespace {

struct Settings {
  std::string folder;
  double budget = default_budget;
  std::uint64_t interface_version = 0;
  void (*fence)(std::uint32_t) = nullptr;
};

struct Process {
  std::mutex mutex;
  Tracer* tracer = nullptr;
  std::unique_ptr<Recorder> recorder;
  bool needs_record = false;  // A forked child gets its record at its first event.
  Settings settings;
  const Process* parent = nullptr;  // This keeps it reachable, for leak checkers.
};

// It is never destroyed, because programs use Kokkos in the destructors of their static objects.
Process* process = nullptr;

// A program's signal handler may call exit or Kokkos while its thread holds the lock.
thread_local bool holds_recorder = false;

void create_record(const std::string& no_tracing_reason) {
  const Settings& settings = process->settings;
  process->recorder = std::make_unique<Recorder>(settings.folder, process->tracer != nullptr,
                                                 settings.budget, clock_ns());
  RecordHeader& header = process->recorder->ledger().header();
  header.interface_version = settings.interface_version;
  set_text(header.no_tracing_reason, no_tracing_reason);
  set_text(header.no_counters_reason, no_tracing_reason);
  if (process->tracer) process->tracer->describe(header);
}

// The child must not touch its parent's record, its GPU, or a lock that another thread held.
void leave_parent() {
  process = new Process{.needs_record = true, .settings = process->settings, .parent = process};
}

void stop_tracing() {
  with_recorder([](auto& recorder) { recorder->ledger().note_time(clock_ns()); });
  if (process->tracer) process->tracer->stop();
  with_recorder([](auto& recorder) { recorder->gpu_calls().forget_all(); });
}

void at_exit() {
  if (process->recorder && process->recorder->ledger().header().finalized == 0) {
    unnoticed(stop_tracing);
  }
}

void start(std::uint64_t interface_version) {
  const char* folder = std::getenv(folder_variable);
  if (folder == nullptr || *folder == '\0' || process != nullptr) return;
  Settings settings{.folder = folder, .interface_version = interface_version};
  if (const char* budget = std::getenv(budget_variable)) {
    std::from_chars(budget, budget + std::strlen(budget), settings.budget);
    settings.budget =
        std::isgreaterequal(settings.budget, 1e-6) ? std::min(settings.budget, 1.0) : 0;
  }
  process = new Process{.settings = settings};
  pthread_atfork(nullptr, nullptr, leave_parent);

  std::string no_tracing_reason;
  try {
#if MEMSTRATA_HAS_CUPTI
    process->tracer = start_tracer(settings.budget > 0);
#else
    no_tracing_reason = "memstrata was built without CUPTI";
#endif
  } catch (const std::exception& error) {
    no_tracing_reason = error.what();
  }
  // Handlers run in reverse order, so this one runs while CUDA and CUPTI still work.
  std::atexit(at_exit);
  const std::lock_guard lock(process->mutex);
  create_record(no_tracing_reason);
}

void finalize() {
  if (process == nullptr) return;
  if (process->tracer) process->tracer->synchronize();
  stop_tracing();
  with_recorder([](auto& recorder) { recorder->ledger().header().finalized = 1; });
}

std::uint32_t openmp_threads() {
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_max_threads"));
  return query != nullptr ? static_cast<std::uint32_t>(query()) : 0;
}

void begin_kernel(EntryKind kind, const char* label, std::uint32_t device, std::uint64_t* id) {
  *id = 0;
  with_recorder([&](auto& recorder) {
    const std::string_view space = execution_space(device);
    if (space == "OpenMP") {
      static const std::uint32_t threads = openmp_threads();
      recorder->ledger().header().host_threads = threads;
    }
    *id = recorder->begin_kernel(kind, label, space, clock_ns());
  });
}

void end_kernel(std::uint64_t id) {
  const std::uint64_t now_ns = clock_ns();
  with_recorder([&](auto& recorder) { recorder->end_kernel(id, now_ns); });
}

void begin_copy(const DeepCopy& copy) {
  std::uint64_t allowed_ns = 0;
  with_recorder([&](auto& recorder) { allowed_ns = recorder->begin_copy(copy, clock_ns()); });
  if (allowed_ns == 0) return;
  // Kernels that are still queued may write to either side, unless both are pageable.
  Tracer* tracer = copy.to.space == "Host" && copy.from.space == "Host" ? nullptr : process->tracer;
  if (tracer != nullptr && !tracer->synchronize()) return;
  const std::uint64_t start_ns = clock_ns();
  const std::optional<bool> equal = sides_are_equal(copy, tracer, start_ns + allowed_ns);
  with_recorder([&](auto& recorder) { recorder->compared(equal, {start_ns, clock_ns()}); });
}

void end_copy() {
  // Kokkos fences a tool's kernels, but not a copy that was given an execution space.
  bool needs_fence = false;
  with_recorder([&](auto& recorder) { needs_fence = recorder->copy_needs_fence(); });
  if (needs_fence && process->settings.fence != nullptr) process->settings.fence(0);
  with_recorder([](auto& recorder) { recorder->end_copy(clock_ns()); });
}

}  // namespace

LockedRecorder::LockedRecorder() {
  if (process == nullptr || std::exchange(holds_recorder, true)) return;
  lock_ = std::unique_lock(process->mutex);
  if (std::exchange(process->needs_record, false)) {
    unnoticed([] { create_record("the process is a forked child"); });
  }
  recorder_ = process->recorder.get();
}

LockedRecorder::~LockedRecorder() {
  if (!lock_) return;
  lock_.unlock();
  holds_recorder = false;
}

extern "C" {

void kokkosp_init_library(int, std::uint64_t interface_version, std::uint32_t, void*) {
  unnoticed([&] { start(interface_version); });
}

void kokkosp_finalize_library() { unnoticed(finalize); }

void kokkosp_request_tool_settings(std::uint32_t, ToolSettings* settings) {
  settings->requires_global_fencing = process != nullptr && process->recorder && !process->tracer;
}

void kokkosp_provide_tool_programming_interface(std::uint32_t, ToolProgrammingInterface actions) {
  if (process != nullptr) process->settings.fence = actions.fence;
}

void kokkosp_begin_parallel_for(const char* label, std::uint32_t device, std::uint64_t* id) {
  begin_kernel(EntryKind::parallel_for, label, device, id);
}

void kokkosp_begin_parallel_reduce(const char* label, std::uint32_t device, std::uint64_t* id) {
  begin_kernel(EntryKind::parallel_reduce, label, device, id);
}

void kokkosp_begin_parallel_scan(const char* label, std::uint32_t device, std::uint64_t* id) {
  begin_kernel(EntryKind::parallel_scan, label, device, id);
}

void kokkosp_end_parallel_for(std::uint64_t id) { end_kernel(id); }
void kokkosp_end_parallel_reduce(std::uint64_t id) { end_kernel(id); }
void kokkosp_end_parallel_scan(std::uint64_t id) { end_kernel(id); }

void kokkosp_push_profile_region(const char* label) {
  with_recorder([&](auto& recorder) { recorder->push_region(label, clock_ns()); });
}

void kokkosp_pop_profile_region() {
  with_recorder([](auto& recorder) { recorder->pop_region(clock_ns()); });
}

void kokkosp_profile_event(const char* text) {
  with_recorder([&](auto& recorder) { recorder->mark_event(text); });
}

void kokkosp_allocate_data(SpaceHandle space, const char* label, const void*, std::uint64_t bytes) {
  with_recorder([&](auto& recorder) { recorder->allocate(space.text(), label, bytes); });
}

void kokkosp_deallocate_data(SpaceHandle space, const char*, const void*, std::uint64_t bytes) {
  with_recorder([&](auto& recorder) { recorder->deallocate(space.text(), bytes); });
}

void kokkosp_begin_deep_copy(SpaceHandle to_space, const char* to_label, const void* to,
                             SpaceHandle from_space, const char* from_label, const void* from,
                             std::uint64_t bytes) {
  unnoticed([&] {
    begin_copy({{to_space.text(), to_label, to}, {from_space.text(), from_label, from}, bytes});
  });
}

void kokkosp_end_deep_copy() { end_copy(); }

void kokkosp_begin_fence(const char*, std::uint32_t, std::uint64_t*) {
  with_recorder([](auto& recorder) { recorder->begin_fence(clock_ns()); });
}

void kokkosp_end_fence(std::uint64_t) {
  with_recorder([](auto& recorder) { recorder->end_fence(clock_ns()); });
}

}  // extern "C"
}  // namespace memstrata::profile
