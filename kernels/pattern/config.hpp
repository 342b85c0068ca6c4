#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/family/workload.hpp"
#include "kernels/pattern/keys.hpp"

namespace memstrata::pattern {

inline constexpr std::int64_t word_bytes = 8;

// A pattern with the keys pattern-size and boundary applied.
struct Trimmed {
  std::shared_ptr<const Indices> given;
  std::int64_t length = 0;
  std::int64_t boundary = 1;
  std::int64_t largest = 0;

  std::int64_t operator[](std::int64_t j) const {
    const std::int64_t value = given->values[j];
    return value < boundary ? value : value % boundary;
  }
};

// Access j of repetition i is to word outer[inner[j]] + delta i of a sparse array, or with no
// inner pattern to outer[j] + delta i.
struct Access {
  Trimmed outer;
  Trimmed inner;  // Its length is 0 if there is none.
  std::int64_t delta = 0;

  std::int64_t length() const { return inner.length > 0 ? inner.length : outer.length; }
  std::int64_t operator[](std::int64_t j) const { return outer[inner.length > 0 ? inner[j] : j]; }
  std::int64_t array_words(std::int64_t count) const;
  std::int64_t distinct_words(std::int64_t count) const;
};

// What a case does. Where it has only loads or only stores, the other side is the dense buffer.
struct Config {
  std::optional<Access> loads;
  std::optional<Access> stores;
  std::int64_t length = 0;  // A repetition has this many accesses on either side.
  std::int64_t count = 0;
  std::int64_t wrap = 1;  // It is at most `count`.
  std::int64_t passes = 1;
  std::int64_t team_limit = 0;
  bool atomic_writes = false;
  // These are the keys as they apply, with their defaults and with a generator's delta.
  Point keys;

  const Access& leading_side() const { return loads ? *loads : stores.value(); }
  std::int64_t dense_words() const { return loads && stores ? 0 : length * wrap; }
  Work work() const;
  double reuse() const;  // Returns the accesses for each distinct word.
};

// `entries` is the number in the file, on which the default boundary depends. Throws UsageError
// with the key and the cause.
Config configure(const Entry& entry, std::int64_t entries = 1);

}  // namespace memstrata::pattern
