// Matches what a GPU reports, long after the launch, with the calls that launched it.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>

#include "bench/profile/tool/ledger.hpp"
#include "bench/profile/tool/sampling.hpp"

namespace memstrata::profile {

// A call of the GPU's driver that starts work.
struct GpuLaunch {
  std::uint32_t correlation;  // The operations that it starts carry the same number.
  std::string_view kernel;    // It is empty for a copy, a memset or a graph.
  std::uint64_t function = 0, threads = 0;
  bool may_sample = false;
};

// A kernel, copy or memset as the GPU ran it.
struct GpuOperation {
  enum class Kind : std::uint8_t { kernel, copy, memset };

  Kind kind;
  std::uint32_t correlation;
  Interval interval;
  std::string_view kernel;
  std::uint64_t bytes = 0;
  std::string_view space, source_space;
  bool pageable = false;
  std::uint64_t threads = 0;
};

// One call of a Kokkos kernel, a deep copy or a foreign kernel. It may launch several operations.
struct GpuCall {
  Totals* totals;
  bool is_copy;
  // A copy that uses no host memory may still send its kernel's functor from there.
  bool uses_host_memory = false;
  bool ended = false, timed = false, pageable = false;
  std::uint32_t kernels = 0, awaited_launches = 0;
  std::uint64_t ns = 0;
};

class GpuCalls {
 public:
  // A launch is remembered until this many others have followed it. Drivers queue far fewer.
  static constexpr std::size_t max_launches = 32'768;
  static constexpr std::size_t max_shapes = 64;  // Further shapes of a label are not sampled.

  GpuCalls(Ledger& ledger, Sampler& sampler) : ledger_(ledger), sampler_(sampler) {}

  // Remembers a launch, and returns whether to sample it. Without a `call`, each of its operations
  // is a foreign call of its own within `region`.
  bool launch(const GpuLaunch& launch, const std::shared_ptr<GpuCall>& call, std::uint32_t region,
              std::uint64_t now_ns);
  // Notes when the driver returned from a launch that copies.
  void returned(std::uint32_t correlation, std::uint64_t now_ns);
  // Remembers a launch of the library's own, whose operations count nowhere.
  void ignore(std::uint32_t correlation);
  // Takes the times that sampling cost `before` and `after` a launch.
  void sampled(std::uint32_t correlation, Interval before, Interval after);
  // Takes the counts of a sampled launch, which are empty if they were lost.
  void counted(std::uint32_t correlation, const std::optional<Counts>& counts);
  void end(GpuCall& call);
  void complete(std::span<const GpuOperation> operations);
  // Stops waiting for launches that have had no operation, as an empty copy has none.
  void forget_all();

 private:
  struct LabelCounters {
    std::unordered_map<std::uint64_t, Schedule> schedules;
    CountEstimate estimate;
    std::uint64_t chosen_launches = 0;
  };
  struct Launch {
    std::shared_ptr<GpuCall> call;
    std::uint32_t region = no_region;
    std::uint64_t shape = 0, threads = 0;
    Interval in_driver{};
    bool awaited = false, ignored = false, sampled = false;
  };
  // A sample is used once its time and its counts have both come, in either order.
  struct Sample {
    Totals* totals;
    std::uint64_t shape;
    bool first_launch;
    std::optional<std::uint64_t> ns;
    std::optional<Counts> counts;
  };

  void remember(std::uint32_t correlation, const Launch& launch);
  void forget_oldest();
  Interval with_staging(const Launch& launch, const GpuOperation& operation) const;
  void add_operation(Launch& launch, const GpuOperation& operation);
  Totals& add_foreign(std::uint32_t region, const GpuOperation& operation);
  void use_if_complete(std::uint32_t correlation);
  void publish_counts(Totals& totals);
  static void stop_awaiting(Launch& launch);
  static void time_if_complete(GpuCall& call);

  Ledger& ledger_;
  Sampler& sampler_;
  std::uint64_t last_operation_end_ns_ = 0;
  std::unordered_map<std::uint32_t, Launch> launches_;
  std::deque<std::uint32_t> launch_order_;
  std::unordered_map<std::uint32_t, Sample> samples_;
  std::unordered_map<Totals*, LabelCounters> counters_;
};

}  // namespace memstrata::profile
