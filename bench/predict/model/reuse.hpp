#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace memstrata::model {

// Counts the accesses to granules that were last touched about `distance` bytes of other data ago.
struct Reuse {
  double distance = 0;
  double scattered = 0;
  double adjacent = 0;  // These follow an access to the granule before, as in a stream.

  double count() const { return scattered + adjacent; }
};

// Counts accesses by their age: how many others there were since the last to the same granule.
// That takes constant time, and the ages together tell how much data lay between.
class ReuseMeter {
 public:
  // An access is adjacent if the granule before its own was among the last `recent`.
  ReuseMeter(std::int64_t granules, std::uint32_t recent);

  // Starts to load what a later request for the granule will need.
  void prefetch(std::uint64_t granule) const {
    __builtin_prefetch(&touched_[granule & (touched_.size() - 1)]);
  }

  // Counts one request. Lanes of a warp that name the same granule share one access.
  void request(std::span<const std::uint64_t> granules);

  // Discards the counts so far, whose accesses only filled the caches.
  void start_counting() { counts_ = {}; }

  double accesses() const;
  bool is_full() const { return now_ >= std::uint32_t{1} << 31; }

  // Returns the reuses by ascending distance. Each access also drives `passing_bytes` of streams
  // through the caches. The last entry counts the first touches, at `first_distance`.
  std::vector<Reuse> reuses(double granule_bytes, double passing_bytes,
                            double first_distance) const;

 private:
  static constexpr int first_touch = 4 * 32;  // Each doubling of the age has four bins.

  std::vector<std::uint32_t> touched_;  // This says when each granule was last touched, or is 0.
  std::uint32_t recent_;
  std::uint32_t now_ = 0;
  // Each bin counts its scattered and then its adjacent accesses.
  std::array<std::array<std::uint32_t, 2>, first_touch + 1> counts_{};
};

}  // namespace memstrata::model
