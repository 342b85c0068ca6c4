#pragma once

#include <functional>
#include <mutex>
#include <vector>

#include "bench/soak/probes.hpp"
#include "bench/soak/record.hpp"

namespace memstrata::soak {

// The records of all targets. A signal's handler reads them from another thread.
struct SharedRecords {
  std::vector<Record> of_targets;
  mutable std::mutex mutex;  // The supervisor holds it while it writes.
};

// Keeps every target under load until the time is up, and fills its record. The time starts when
// all are loaded. A target whose worker cannot start, dies or hangs gets a `stop`, and the others
// go on. `save` is called now and then, without the mutex.
void supervise(const std::vector<Target>& targets, const Options& options, const Sensors& sensors,
               SharedRecords& records, const std::function<void()>& save);

}  // namespace memstrata::soak
