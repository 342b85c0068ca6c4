#pragma once

#include <memory>

#include "core/cuda/resources.cuh"

namespace memstrata::cuda {

// Holds streams back while the host enqueues their work, so that events time the device alone.
// Every kernel behind it must have run before: loading one would wait for the gate.
class Gate {
 public:
  Gate();

  void close(const Stream& stream);
  void open();

  // Call it once the streams have finished. Throws if the gate gave up waiting.
  void check_held() const;

  struct Flags {
    int open;
    int expired;
  };

 private:
  std::shared_ptr<volatile Flags[]> flags_;
};

}  // namespace memstrata::cuda
