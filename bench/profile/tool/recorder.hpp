// Turns the events of a Kokkos program into a record. It calls neither Kokkos nor CUDA, and reads
// no clock. Its caller serializes the calls, and makes each on the thread that had the event.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <vector>

#include "bench/profile/tool/gpu_calls.hpp"

namespace memstrata::profile {

struct CopySide {
  std::string_view space, label;
  const void* data;
};

struct DeepCopy {
  CopySide to, from;
  std::uint64_t bytes;
};

bool is_host_memory(std::string_view space);

// Returns the name of the execution space in one of Kokkos' device identifiers.
std::string_view execution_space(std::uint32_t device);

class Recorder {
 public:
  // With `traces_cuda`, the caller reports CUDA's launches and operations. `budget` is a share of
  // the run's time.
  Recorder(const std::string& folder, bool traces_cuda, double budget, std::uint64_t start_ns);

  Ledger& ledger() { return ledger_; }
  GpuCalls& gpu_calls() { return gpu_calls_; }

  void push_region(std::string_view label, std::uint64_t now_ns);
  void pop_region(std::uint64_t now_ns);
  void mark_event(std::string_view text);
  void allocate(std::string_view space, std::string_view label, std::uint64_t bytes);
  void deallocate(std::string_view space, std::uint64_t bytes);

  // Returns the number with which the kernel is ended.
  std::uint64_t begin_kernel(EntryKind kind, std::string_view label, std::string_view space,
                             std::uint64_t now_ns);
  void end_kernel(std::uint64_t id, std::uint64_t now_ns);

  // Returns the time that the caller may take to compare the two sides, which is mostly 0.
  std::uint64_t begin_copy(const DeepCopy& copy, std::uint64_t now_ns);
  // Takes the result of that comparison, which is empty if it could not be finished.
  void compared(std::optional<bool> equal, Interval during);
  // Returns whether the open copy's time is right only if the GPU is fenced before it ends.
  bool copy_needs_fence();
  void end_copy(std::uint64_t now_ns);

  void begin_fence(std::uint64_t now_ns);
  void end_fence(std::uint64_t now_ns);

  // Returns whether to sample the launch.
  bool launch(const GpuLaunch& launch, std::uint64_t now_ns);
  // Keeps a time that the library took out of the open call's time on the host.
  void leave_out(Interval interval);
  // Accounts for a time that the library took, and that belongs to no single sample.
  void add_overhead(Interval interval);

 private:
  struct OpenRegion {
    EntryRef entry;
    std::uint64_t start_ns;
  };
  struct OpenCall {
    std::uint64_t id;
    Totals* totals;
    Timing timing;
    bool is_copy;
    std::uint64_t start_ns;
    std::uint64_t waited_ns = 0;  // This time went to other work on a GPU, or to the library.
    std::uint64_t nested_ns = 0;
    const void* destination = nullptr;
    bool uses_host_memory = false;
    std::uint32_t nested_copies = 0;
    std::shared_ptr<GpuCall> gpu_call;
  };
  struct Thread {
    std::vector<OpenRegion> regions;
    std::uint64_t deeper_regions = 0;
    std::vector<OpenCall> calls;
    std::optional<double> declared_bytes, declared_flops;
    std::uint64_t fence_start_ns = 0;

    std::uint32_t region() const {
      return regions.empty() ? no_region : regions.back().entry.index;
    }
  };

  Thread& this_thread() { return threads_[std::this_thread::get_id()]; }
  OpenCall* open_copy();
  Timing timing_of(bool on_host, bool on_cuda) const;
  OpenCall& open_call(Thread& thread, const EntryKey& key, std::uint64_t now_ns);
  void close_call(Thread& thread, std::uint64_t now_ns);
  static void take_declaration(Thread& thread, Totals& totals);
  SpaceUse* space_use(std::string_view space);

  Ledger ledger_;
  Sampler sampler_;
  GpuCalls gpu_calls_;
  Totals unattributed_{};
  bool traces_cuda_;
  std::uint64_t last_id_ = 0;
  // The C library reuses the identifiers of threads that have ended, so this stays small.
  std::unordered_map<std::thread::id, Thread> threads_;
  std::unordered_map<Totals*, std::uint64_t> next_comparisons_;
};

}  // namespace memstrata::profile
