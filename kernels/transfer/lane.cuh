#pragma once

#include <functional>

#include "core/cuda/fill.cuh"
#include "core/cuda/gate.cuh"
#include "kernels/transfer/config.hpp"

namespace memstrata::transfer {

// An engine enqueues one copy.
using Engine = std::function<void(void* to, const void* from, std::int64_t bytes, cudaStream_t)>;

Engine choose_engine(const CopyConfig& transfer);

// A lane holds the buffers, the stream and the events of one route. Its GPU must be the current one
// while it is constructed. After that, each call selects that GPU and restores the previous one.
class Lane {
 public:
  Lane(const CopyConfig& transfer, const Route& route, Engine engine);

  void poison() const;
  void enqueue(std::int64_t passes) const;
  void wait() const;

  // Holds the stream at the gate. The kernel that does so must have run on this GPU before any
  // other stream is held.
  void hold_at(cuda::Gate& gate) const;

  // Enqueues passes between two events. `timed_seconds` waits for them, and returns their time.
  void enqueue_timed(std::int64_t passes) const;
  double timed_seconds() const;

  int gpu() const { return gpu_; }
  std::int64_t copies_per_pass() const { return std::ssize(destinations_); }

  // Counts the wrong words in the destinations, and just behind them.
  std::int64_t wrong_words() const;

  std::optional<int> host_numa_node() const;

 private:
  struct End {
    std::shared_ptr<std::uint64_t[]> words;
    bool on_host = false;
    bool host_fills = false;  // Otherwise the GPU writes and checks its contents.
  };

  End make_end(Memory memory) const;
  End make_peer_end(int peer) const;
  void write(const End& end, const Fill& fill) const;

  int gpu_;
  std::int64_t size_;
  std::int64_t words_;
  bool holds_pages_;
  Random random_;
  Engine engine_;
  cuda::Stream stream_ = cuda::make_stream();
  cuda::Event start_;
  cuda::Event end_;
  End source_;
  std::vector<End> destinations_;
};

// Returns the workload that times and checks the copies of an engine.
std::unique_ptr<Workload> make_workload(const CopyConfig& transfer, const Engine& engine);

}  // namespace memstrata::transfer
