#pragma once

#include <algorithm>

#include "bench/predict/model/gpu/trace.hpp"
#include "bench/predict/model/rates.hpp"

// Simulates the way of one multiprocessor's requests through its L1 and its share of L2 and DRAM.
namespace memstrata::model::gpu {

// Says what the rest of the device does to a multiprocessor.
struct Surroundings {
  double sharers = 1;        // This many multiprocessors share L2 and DRAM.
  double stream_misses = 1;  // This share of the streamed bytes is not in L2.
  // The pass touches more than one half of L2 holds, so what a team reads first is in the other.
  bool spans_l2 = false;
  // The first rows of a copy already touch most of its columns, as in a random order.
  bool reaches_all_early = false;
  // These two count pairs of gathered sectors for each team. No team touched the first kind before,
  // and L2 fetches the second kind from DRAM.
  double first_touches = 0;
  double fetches = 0;
  double fetch_bytes = 1;    // A fetch moves this much.
  double fetch_seconds = 0;  // It keeps all of DRAM busy for this long.
};

// Holds for how many seconds each part of the machine was busy, and what it moved.
struct Usage {
  double instructions = 0;
  double l1 = 0;
  double l2_requests = 0;
  double l2_data = 0;
  double atomics = 0;
  double dram = 0;
  double l2_bytes = 0;
  double dram_bytes = 0;

  void add(const Usage& other, double times);
};

// A part of the machine that serves requests in the order of their arrival. If all multiprocessors
// share it, they ask at different times, so each can catch up on the last `slack` seconds.
struct Queue {
  double slack = 0;
  double free = 0;

  // Returns when the request has been served.
  double serve(double arrival, double seconds) {
    free = std::max(free, arrival - slack) + seconds;
    return std::max(free, arrival);
  }
};

// A cache that replaces the least recently used line of a set.
class LineCache {
 public:
  struct Line {
    double arrival = 0;  // Its last sector arrives at this time.
    std::uint32_t sectors = 0;
  };

  explicit LineCache(std::int64_t lines);

  // Returns the line. If it was absent, it has no sectors, and the arrival of the one it replaces.
  Line& touch(std::uint64_t number);

 private:
  static constexpr int ways = 16;

  struct Set {
    std::array<std::uint32_t, ways> tags{};
    std::array<std::uint32_t, ways> uses{};
    std::array<Line, ways> lines;
  };

  std::vector<Set> sets_;
  std::uint32_t now_ = 0;
};

class MemoryPath {
 public:
  MemoryPath(std::int64_t l1_bytes, const Surroundings& around, const Rates& rates);

  // Makes the misses of this share of a team's gathers due.
  void expect_gathers(double share);

  // Returns when the instruction's data has arrived.
  double serve(const Instruction& instruction, std::span<const LineRequest> requests, double now);

  // Returns when L1 has room for another instruction.
  double has_room() const;
  double idle_from() const { return std::max({l1_queue_.free, requests_.free, dram_.free}); }

  double cycle;  // L1 delivers a line in this time.
  Usage usage;

 private:
  double use_l1(double now, double cycles);
  double send(double now, double device_seconds, double& busy);
  double receive(double now, int sectors);
  double use_dram(double now, double bytes, double byte_seconds);
  double fetch(double now, double bytes, double byte_seconds);
  double gathered_bytes(int pairs);
  int new_pairs(std::uint64_t line, unsigned sectors);
  double load(const LineRequest& request, Array::Use use, double now);
  void store(const LineRequest& request, double now);
  void add(std::span<const LineRequest> requests, int lane_bytes, double now);

  const Surroundings& around_;
  const Rates& rates_;
  double sector_;
  LineCache l1_;
  LineCache streamed_;  // This remembers which parts of the streams L2 has fetched.
  Queue l1_queue_;
  Queue link_out_;
  Queue link_in_;
  Queue requests_;
  Queue data_;
  Queue dram_;
  // Only the totals of these are known, so the next lines that miss L1 take what has come due.
  double due_fetches_ = 0;
  double due_far_hits_ = 0;
  double due_stream_misses_ = 0;
};

}  // namespace memstrata::model::gpu
