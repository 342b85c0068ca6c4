#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace memstrata::pattern {

inline constexpr std::int64_t max_generated = std::int64_t{1} << 24;

// A pattern as it was given: never empty, and none of its values negative.
struct Indices {
  std::vector<std::int64_t> values;
  std::int64_t largest = 0;
  std::optional<std::int64_t> delta;  // a generator's own
  std::string digest;
  std::string text;  // in one spelling for all; empty if that is too long for a table

  // For a case's name.
  std::string name() const;
};

// Both throw UsageError with the cause alone.
Indices list_of(std::vector<std::int64_t> values);

// A comma list, UNIFORM:length:stride[:delta|NR], MS1:length:locations:gaps or
// LAPLACIAN:dimension:order:size.
Indices parse_indices(std::string_view text);

}  // namespace memstrata::pattern
