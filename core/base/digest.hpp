#pragma once

#include <cstdint>
#include <string>

#include "core/base/random.hpp"

namespace memstrata::input {

// Computes a short fingerprint of a sequence of numbers, which is the same on every machine.
class Digest {
 public:
  static constexpr std::size_t digits = 8;

  void add(std::int64_t number) { state_ = Random(state_, 0).bits(number); }

  // A list counts as the sum of these terms. None depends on another, so threads can share the sum.
  static std::uint64_t term(std::int64_t place, std::int64_t number) {
    return Random(0, place + 1).bits(number);
  }
  void add_sum(std::uint64_t terms) { add(static_cast<std::int64_t>(terms)); }

  template <class Numbers>
  void add_all(const Numbers& numbers) {
    std::uint64_t sum = 0;
    std::int64_t place = 0;
    for (const auto number : numbers) sum += term(place++, number);
    add_sum(sum);
  }

  std::string text() const {
    std::string hex(digits, '0');
    for (std::size_t d = 0; d < digits; ++d) hex[d] = "0123456789abcdef"[(state_ >> (4 * d)) & 15U];
    return hex;
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace memstrata::input
