#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bench/judge/run.hpp"
#include "bench/judge/verdict.hpp"

// Finds the faults that a run shows by itself, for bench, bench-compare and bench-fleet.
// docs/nodes.md summarizes the rules.
namespace memstrata::judge {

enum class Cause {
  cuda_error,
  uncorrected_ecc,
  corrected_ecc_flood,
  remap_failed,
  remap_pending,
  fewer_gpus,
  less_gpu_memory,
  less_host_memory,
  fewer_cpus,
  narrow_link,
  fewer_nvlinks,
  fewer_peers,
  throttled,
  low_power_limit,
  below_limit,
  below_comparable_parts,
};

// Returns the enumerator's spelling.
std::string_view name_of(Cause cause);

// Whether the finding rests on a measured rate, and not on what the driver or the system reports.
bool is_loss_of_speed(Cause cause);

struct HealthFinding {
  Cause cause = Cause::cuda_error;
  Answer answer = Answer::regression;  // It is never a pass.
  Part part = Part::host;
  int rank = 0;
  std::string host;
  std::optional<int> gpu = std::nullopt;  // The ordinal.
  std::string gpu_uuid;
  int place = 0;                           // As Gpu has it.
  std::optional<int> peer = std::nullopt;  // This is the ordinal at the other end of a slow path.
  std::optional<int> numa_node = std::nullopt;
  std::string case_name;  // This case shows it best. It is empty if no case is needed.
  // It says what was found and what to do, and names neither the host nor the part:
  // "a row remap is pending; reset the GPU".
  std::string message;

  // Names the part in words: "the memory of GPU 5", "the PCIe link of GPU 5", "the host".
  std::string part_name() const;

  // "the memory of GPU 5 (GPU-1a2b...) on node17: a row remap is pending; reset the GPU"
  std::string describe() const;
};

// Returns a regression that is about this GPU.
HealthFinding finding_on(const Gpu& gpu, Cause cause, Part part, std::string message);

// What is known from outside the run. Any member may be empty, and any function may return null.
struct References {
  // This is the node's specification. Its GPUs' counters also serve as earlier readings.
  const Run* baseline = nullptr;
  // These return what comparable hosts and GPUs elsewhere have; see usual_host and usual_gpu. They
  // must return null where there is no other host, since a node would then excuse itself.
  std::function<const Host*(const Host&)> peer_host = nullptr;
  std::function<const Gpu*(const Gpu&)> peer_gpu = nullptr;
  // Returns the same GPU, by its UUID, as an earlier run left it.
  std::function<const Gpu*(const Gpu&)> earlier_gpu = nullptr;
};

// All that check_health needs of a run. It owns its data and holds no cases, so bench-fleet can
// keep one for each file until it knows the peers.
struct HealthEvidence {
  // A Run converts by itself, so that it can be passed to check_health.
  HealthEvidence(const Run& run);  // NOLINT(google-explicit-constructor)
  HealthEvidence() = default;

  std::vector<Host> hosts;
  std::vector<Gpu> gpus;
  std::vector<HealthFinding> findings;  // These come from the cases.
  // These are the findings that the cases would have given if their parts had been at fault.
  struct Coverage {
    Cause cause;
    Part part;
    int rank;
    std::optional<int> gpu;
  };
  std::vector<Coverage> coverage;
  // On these hosts a GPU reaches several others by NVLink, so no bridges join them in pairs.
  std::set<std::string> nvlink_meshes;
  // A host is here once for each GPU that failed a case or could run none.
  std::multiset<std::string> unusable_gpus;
};

// Returns at most one finding for each cause and part. Regressions come first, in the order of
// Cause. A sound run has none.
std::vector<HealthFinding> check_health(const HealthEvidence& evidence,
                                        const References& references = {});

// This step of check_health adds the findings on a GPU's ECC errors and row remaps. `in_baseline`
// is the baseline's GPU of the same UUID, or null.
void check_errors(const Gpu& gpu, const Gpu* in_baseline, const References& references,
                  std::vector<HealthFinding>& findings);

// This is the step of check_health that judges the readings of the hosts and GPUs.
std::vector<HealthFinding> check_readings(const HealthEvidence& evidence,
                                          const References& references);

// Whether a run read or measured all that it would take to repeat a finding of an earlier run of
// the same host. If so, and check_health does not repeat it, the fault has gone.
bool could_show(const HealthEvidence& evidence, const HealthFinding& finding);

// A copy between two GPUs, and whether it was slower than comparable ones.
struct PeerPath {
  int from = 0;
  int to = 0;
  bool is_slow = false;
};

// Returns for each path the GPUs at fault, which are none unless it is slow. The end with more slow
// paths is at fault. If both have as many, nothing tells them apart, and both are named.
std::vector<std::vector<int>> gpus_at_fault(const std::vector<PeerPath>& paths);

// Whether the case saturates its part and the rank came as near to the hardware's limit as sound
// parts do. That is evidence for a sound part where nothing else is comparable.
bool is_near_limit(const CaseResult& result, int rank = 0);

}  // namespace memstrata::judge
