// What the library's entry points and a GPU's tracer share while the program runs.

#pragma once

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <optional>
#include <string>

#include "bench/profile/tool/recorder.hpp"

namespace memstrata::profile {

inline std::uint64_t clock_ns() {
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(time.count());
}

// Holds this process's recorder locked. No call of CUDA or CUPTI may be made meanwhile, because
// their callbacks take the same lock.
class LockedRecorder {
 public:
  LockedRecorder();
  LockedRecorder(const LockedRecorder&) = delete;
  LockedRecorder& operator=(const LockedRecorder&) = delete;
  ~LockedRecorder();

  // There is no recorder outside a profile, or where its file could not be created.
  explicit operator bool() const { return recorder_ != nullptr; }
  Recorder* operator->() const { return recorder_; }

 private:
  std::unique_lock<std::mutex> lock_;
  Recorder* recorder_ = nullptr;
};

// Runs `step`. The program sees neither an exception from it nor a changed errno.
template <class Step>
void unnoticed(const Step& step) noexcept {
  const int program_errno = errno;
  try {
    step();
  } catch (const std::exception&) {
    // The event is left out of the record.
  }
  errno = program_errno;
}

// Runs `step` with the locked recorder, if there is one.
template <class Step>
void with_recorder(const Step& step) noexcept {
  unnoticed([&] {
    if (const LockedRecorder recorder{}) step(recorder);
  });
}

// Reports a GPU's launches and operations to the recorder.
class Tracer {
 public:
  virtual ~Tracer() = default;

  // Writes the GPU's name into a record, and why there are no counters if that is known.
  virtual void describe(RecordHeader& header) const = 0;
  // Waits for the GPU's queued work. Returns false if it may not, as during a stream's capture.
  virtual bool synchronize() = 0;
  // Reads a GPU's memory, and leaves that copy out of the record.
  virtual bool read(void* to, const void* from, std::size_t bytes) = 0;
  // Reports the operations that have finished, and ends the trace.
  virtual void stop() = 0;
};

// Starts to trace the GPU that the calling thread uses. Throws the reason if it cannot. The tracer
// is never destroyed, because CUPTI may call it until the process ends.
Tracer* start_tracer(bool with_counters);

// Returns whether the two sides of a copy are equal already. The result is empty if they cannot be
// read, or not by `deadline_ns`. Memory that is not the host's is read through `tracer`.
std::optional<bool> sides_are_equal(const DeepCopy& copy, Tracer* tracer,
                                    std::uint64_t deadline_ns);

}  // namespace memstrata::profile
