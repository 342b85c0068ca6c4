// What the Kokkos Tools library leaves for each process, and the variables that configure it.
//
// A record is a file that the library maps and updates in place, so it is complete up to the moment
// at which the process ended, however it ended. It holds a RecordHeader, and then entries. An entry
// is an EntryHeader, its Totals and its texts. Only the same build's bench-profile reads it.

#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace memstrata::profile {

// The folder in which each process creates its record. Without it the library does nothing.
inline constexpr const char* folder_variable = "MEMSTRATA_PROFILE_FOLDER";
// The share of the run's time that sampling the GPU's counters may add. With 0 there are only
// times.
inline constexpr const char* budget_variable = "MEMSTRATA_PROFILE_BUDGET";
inline constexpr double default_budget = 0.03;
// The CUPTI library to load in place of the one that the build found. With "none", kernels are
// fenced.
inline constexpr const char* cupti_variable = "MEMSTRATA_PROFILE_CUPTI";

inline constexpr std::string_view record_ending = ".record";
inline constexpr std::array<char, 16> record_magic{"memstrata rec 1"};

// A program declares the work of the next kernel that the same thread launches with
//   Kokkos::Profiling::markEvent("memstrata: bytes=24000000 flops=2000000");
// Either key may be left out, and the numbers may have a fraction or an exponent.
inline constexpr std::string_view declaration_prefix = "memstrata:";

// Beyond this many entries, new labels share one entry of each kind, which has `overflow` set.
inline constexpr std::uint32_t max_entries = 10'000;
// A longer label is cut to this many bytes, and ends with a hash of the whole.
inline constexpr std::uint32_t max_label_bytes = 1024;
// Regions that are nested deeper count as their ancestor at this depth.
inline constexpr std::uint32_t max_region_depth = 32;
inline constexpr std::uint64_t small_copy_bytes = 65'536;

enum class EntryKind : std::uint8_t {
  region,
  parallel_for,
  parallel_reduce,
  parallel_scan,
  deep_copy,       // It includes the kernels that Kokkos launches to make the copy.
  foreign_kernel,  // A GPU kernel outside any Kokkos kernel, such as cuSPARSE's, by its mangled
                   // name.
  foreign_copy,    // A CUDA copy or memset outside any Kokkos kernel or deep copy.
};

enum class Timing : std::uint8_t {
  host,    // The work ran on the host, and was timed there.
  fenced,  // The work ran on a GPU and was timed on the host, so its time includes launch and
           // fence.
  traced,  // The work ran on a GPU, and its time is the GPU's own, from CUPTI.
};

struct Counts {
  double dram_read_bytes, dram_write_bytes;
  double l2_bytes;  // All traffic of L2, including that between its partitions (lts__t_bytes).
  double l2_requested_bytes;  // What the SMs read from L2 and wrote to it, in whole sectors.
  double fp64_instructions;   // Summed over threads. A fused multiply-add counts as one.
};

// The sums over all calls of one entry. A region has only `calls` and `host_ns`.
struct Totals {
  std::uint64_t calls;
  // The calls whose time is in `ns`. After a crash, the GPU's last calls are missing from it.
  std::uint64_t timed_calls;
  std::uint64_t ns;
  double squared_ns;      // The sum of each timed call's squared time.
  std::uint64_t host_ns;  // The time that the calling thread spent inside the calls.
  // The time for which nothing ran, on the host or a GPU, just before these calls.
  std::uint64_t gap_ns;

  std::uint64_t copied_bytes;     // For a kernel, these are the bytes that its memsets wrote.
  std::uint64_t small_copies;     // The calls that copied less than small_copy_bytes.
  std::uint64_t pageable_copies;  // The calls that copied between a GPU and pageable host memory.
  std::uint64_t self_copies;      // The calls that copied a view to itself. They count no bytes.
  // Before a sample of the calls, the destination is compared with the source. If they are equal
  // already, the copy is needless. A copy's first call is never compared.
  std::uint64_t compared_copies, needless_copies;

  // The sums of what the program declared, and the number of calls for which it did.
  double declared_bytes, declared_flops;
  std::uint64_t calls_with_bytes, calls_with_flops;

  // The number of launches whose counters were read. If it is 0, `counts` is unknown.
  // Otherwise it is an estimate for all timed calls together, so a rate is a sum divided by `ns`.
  std::uint64_t samples;
  Counts counts;
  // The part of `ns` in launches that are unlike every sampled one. Their counts are only scaled by
  // time.
  std::uint64_t extrapolated_ns;
};

template <std::size_t Bytes>
using FixedText = std::array<char, Bytes>;  // It ends with a NUL.

struct SpaceUse {
  FixedText<64> name;  // Kokkos' name, such as Host, Cuda or CudaHostPinned. Empty in unused slots.
  std::uint64_t live_bytes, peak_bytes, allocations;
  std::uint64_t largest_bytes;  // The largest single allocation.
  FixedText<128> largest_label;
};

struct RecordHeader {
  std::array<char, 16> magic;
  std::uint64_t used_bytes;  // The header and all complete entries.
  std::int64_t pid;
  std::uint64_t interface_version;  // Kokkos' KOKKOSP_INTERFACE_VERSION.
  // CLOCK_MONOTONIC when the library was ready, and at the last event.
  std::uint64_t start_ns, end_ns;
  std::uint64_t sampling_ns;       // What reading counters cost, between `start_ns` and `end_ns`.
  std::uint64_t busy_ns;           // The time for which at least one kernel or copy ran.
  std::uint64_t lost_gpu_records;  // GPU operations that CUPTI dropped, or that had no time.
  std::uint64_t bad_declarations;  // Events with declaration_prefix that could not be parsed.
  FixedText<256> first_bad_declaration;
  FixedText<256> host, program;
  // Lines of NAME=VALUE, for the variables in which MPI launchers give ranks and their number.
  FixedText<2048> launcher_variables;
  std::array<std::uint64_t, 64> cpus;  // A bit for each CPU that any of the threads may use.
  FixedText<128> gpu;                  // The name of the GPU, where one was traced.
  FixedText<48> gpu_uuid;              // As nvidia-smi writes it, with "GPU-" in front.
  // Why GPU work is fenced, and why there are no counters, each as a clause such as "this build has
  // no CUPTI". They are empty where tracing and counters work.
  FixedText<256> no_tracing_reason, no_counters_reason;
  std::array<SpaceUse, 16> spaces;
  std::uint32_t host_threads;  // OpenMP's team size at the first OpenMP kernel, or 0.
  std::uint8_t finalized;      // The program reached Kokkos::finalize.
};

inline constexpr std::uint32_t no_region = UINT32_MAX;

struct EntryHeader {
  std::uint64_t bytes;   // The size of the whole entry, which is a multiple of 8.
  std::uint32_t region;  // The position among the entries of the enclosing region, or no_region.
  EntryKind kind;
  Timing timing;
  std::uint16_t overflow;
  // The sizes of the label, the source's label, the space and the source's space, which follow
  // Totals.
  std::array<std::uint16_t, 4> text_bytes;
};

// An entry as it is read. Texts are the program's own bytes, and need not be UTF-8.
struct Entry {
  EntryKind kind;
  Timing timing;
  bool overflow;
  std::vector<std::string> regions;  // The outermost comes first.
  // For a kernel, the label and the execution space, such as Serial, OpenMP, Cuda or HIP.
  // For a copy, the label and the memory space of its destination.
  std::string label, space;
  std::string source_label, source_space;  // Only copies have these.
  Totals totals;
};

struct Record {
  RecordHeader header;
  std::vector<Entry> entries;  // In the order of their first calls.
};

// Parses a record's contents. Throws std::runtime_error if they are not a record of this build.
Record parse_record(std::string_view contents);

}  // namespace memstrata::profile
