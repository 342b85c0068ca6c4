#pragma once

#include <cstdint>
#include <optional>

#include "core/base/fill.hpp"

namespace memstrata::stand_in {

// Says what a buffer holds without storing it, so that a large one costs neither memory nor time.
// The only writes are those of memstrata's copies: a Fill, and copies from start to start.
class Contents {
 public:
  Contents() = default;

  // Stands for the host's memory at that address, which is really read and written until a GPU
  // fills it.
  explicit Contents(void* memory) : rest_{.memory = static_cast<std::uint64_t*>(memory)} {}

  void fill(const Fill& fill);

  // With `corrupts`, one bit in the middle of the copy is wrong. Returns false if the source is
  // itself a copy of another size, which this class cannot describe.
  [[nodiscard]] bool copy_from(const Contents& source, std::int64_t bytes, bool corrupts);

  // Checks a sample of the words, with all those at which the contents change their source.
  std::int64_t count_wrong(std::int64_t words, const Fill& expected) const;

 private:
  struct Source {
    std::uint64_t* memory = nullptr;
    std::optional<Fill> fill;

    std::uint64_t word(std::int64_t index) const;
  };

  std::uint64_t word(std::int64_t index) const;

  Source copied_;
  std::int64_t copied_bytes_ = 0;
  Source rest_;
  std::optional<std::int64_t> corrupt_word_;
};

}  // namespace memstrata::stand_in
