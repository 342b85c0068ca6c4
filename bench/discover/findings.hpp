#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/common/tlbs.hpp"

// Infers caches and TLBs from measured curves. Nothing here measures.
namespace memstrata::discover {

// These are the cases that passed, with one sample for each repetition.
struct Observations {
  std::vector<Sample> latency;
  std::vector<Sample> cache_line;
  std::vector<Sample> translation;

  void add(const std::string& family, const Sample& sample);
};

// A value that is empty was not found.
struct FoundCache {
  std::string name;
  std::optional<std::int64_t> claimed_bytes;
  // A GPU's L2 can have a part that is nearer to a multiprocessor than the rest.
  bool is_near_part = false;
  std::optional<hierarchy::Step> step;
  std::optional<std::int64_t> suspected_line_bytes;  // It counts once a control confirms it.
  std::optional<std::int64_t> line_bytes;
  std::optional<std::int64_t> fetch_bytes;

  std::optional<std::int64_t> usable_bytes() const {
    return step && step->is_clear ? std::optional(step->size) : std::nullopt;
  }
};

struct Hierarchy {
  std::vector<FoundCache> caches;  // The innermost comes first.
  std::optional<double> memory_ns;
  std::optional<double> cycles_per_ns;
  std::vector<hierarchy::Tlbs> tlbs;
};

// Takes the latency by stride of CacheLine's probe=line, and the cache's step.
std::optional<std::int64_t> find_line_bytes(const hierarchy::Curve& by_stride,
                                            const hierarchy::Step& step);

// Takes the latency by stride of CacheLine's probe=fetch.
std::optional<std::int64_t> find_fetch_bytes(const hierarchy::Curve& by_stride);

// These return the working sets with which CacheLine probes the cache at this place. The control of
// a line has half of that set and half of that stride.
std::int64_t line_probe_bytes(const std::vector<FoundCache>& caches, std::size_t place);
std::int64_t fetch_probe_bytes(const std::vector<FoundCache>& caches, std::size_t place);

// A CPU that prefetches the adjacent line fills its cache as if the lines were twice as long, and
// no probe can tell the two apart. Returns a sentence for each cache whose line may be such a pair.
std::string describe_doubled_lines(const Hierarchy& found, const Device& device);

// The device's claims only give the levels their names.
Hierarchy infer_hierarchy(const Observations& observations, const Device& device);

}  // namespace memstrata::discover
