#pragma once

#include <optional>
#include <string>

#include "bench/profile/machine_limits.hpp"
#include "bench/profile/tool/record.hpp"

// Where a process ran, and which limits hold there.
namespace memstrata::profile {

using memstrata::job_in;

// Reads the launcher's variables that a record holds.
Job job_in(const RecordHeader& header);

// Whether the program starts the ranks of a job, as mpirun does.
bool is_launcher(const std::string& program);

bool is_gpu_space(const std::string& execution_space);
bool is_gpu_memory(const std::string& memory_space);
bool is_copy(const Entry& entry);

// Returns the execution space of the GPU or of the host, where Kokkos also runs its copies. A build
// has at most one of each beside Serial.
std::string main_space(const Record& record, bool on_gpu);

// Kokkos 3.4 says of every kernel that constructs or destroys a View that it runs in Serial.
bool hides_its_space(const Entry& entry, const RecordHeader& header);

// The limits of one execution space of one process.
struct SpaceLimits {
  judge::Limits limits;
  std::string problem;    // This says why some or all of them are unknown.
  double view_bytes = 0;  // This is the peak of the Views in the memory that the space uses.
};

// Returns only limits of the device that the space ran on, with as many threads, and only this
// process's share of what several ranks use.
SpaceLimits limits_of_space(const std::string& space, const RecordHeader& header, const Job& job,
                            const MachineLimits& machine);

}  // namespace memstrata::profile
