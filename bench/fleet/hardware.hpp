#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bench/judge/run.hpp"

// Tells which devices a run measured, which others are comparable with each, and how it was set up.
namespace memstrata::fleet {

// A GPU, or the CPUs that one process ran on. Without a name it is the host as a whole.
struct Device {
  std::string host;
  std::string name;
  bool has_uuid = false;  // The name is a UUID. Other names can change with how bench is started.

  auto operator<=>(const Device&) const = default;
};

// Devices of one kind should give the same metrics. The size of memory is no part of it, or a node
// that lost a DIMM would be a kind of its own.
struct Kind {
  std::string model;
  std::string backend;
  std::string host_cpu;
  int threads = 0;
  int ranks_per_host = 1;
  bool flushed = false;
  bool beside_gpu = false;  // These are the CPUs of a GPU node, and `model` is still its GPU's.

  auto operator<=>(const Kind&) const = default;

  // Returns a text such as "NVIDIA H100, beside AMD EPYC 9654, cuda backend, 4 ranks a host".
  std::string describe() const;
};

// A key of the context that can explain a loss, such as the driver's version, with its value.
using Setting = std::pair<std::string, std::string>;
using Settings = std::vector<Setting>;

// One release or build of memstrata. The kernels of two can differ in speed.
struct Release {
  std::string version;
  std::string commit;

  auto operator<=>(const Release&) const = default;

  static Release of(const judge::Run& run);
};

// One of the devices of a run.
struct Member {
  Device device;
  Kind kind;
  Settings settings;
  int rank = 0;  // This is the first rank that used it.
  int slot = 0;  // This is its local rank, or a GPU's slot_of.
};

class Members {
 public:
  // Throws UsageError if the run does not name a rank's host.
  Members(const judge::Run& run, bool short_hosts);

  // The first are those of Run::gpus, in that order.
  const std::vector<Member>& all() const { return all_; }

  // The rest return places in all(). A case of the baseline can lack an owner in this run.
  std::optional<std::size_t> owner_of(const judge::Run& run, const judge::CaseResult& result,
                                      int rank) const;

  // Returns the GPU at the other end of a copy between two GPUs.
  std::optional<std::size_t> peer_of(const judge::CaseResult& result, int rank) const;

  // Returns the part's GPU or CPUs, or nothing if it belongs to the host as a whole.
  std::optional<std::size_t> owner_of(const judge::RecordedVerdict& verdict) const;

 private:
  void add_cpus(const judge::Run& run, const std::vector<Member>& ranks);
  void find_next_gpus(const judge::Run& run);
  std::optional<std::size_t> gpu_numbered(int ordinal) const;

  std::vector<Member> all_;
  std::size_t gpus_ = 0;
  std::map<int, std::size_t> by_ordinal_;        // These are the GPUs of rank 0's process.
  std::vector<std::size_t> cpus_of_rank_;        // It is empty if no case ran on the CPUs.
  std::map<std::size_t, std::size_t> next_gpu_;  // Under MPI each rank copies to the next GPU.
};

// Returns the GPU's place on its host. A run that sees only some of the GPUs numbers them in its
// own way, so their places are mapped below 0, where they match no slot of a whole host.
int slot_of(const judge::Gpu& gpu, const judge::Run& run);
inline int slot_among_some(int place) { return -1 - place; }
inline bool is_known_slot(int slot) { return slot >= 0; }

// Returns the facts that have the rank's `cpus` and `sockets`.
const judge::Fact& binding_of(const judge::Run& run, const judge::Rank& rank);

std::string host_name(const std::string& name, bool short_hosts);

}  // namespace memstrata::fleet
