#include "tests/stand_in/contents.hpp"

#include <set>

namespace memstrata::stand_in {

std::uint64_t Contents::Source::word(std::int64_t index) const {
  return fill ? (*fill)(index) : memory != nullptr ? memory[index] : 0;
}

std::uint64_t Contents::word(std::int64_t index) const {
  const std::int64_t left = copied_bytes_ - 8 * index;
  if (left <= 0) return rest_.word(index);
  const std::uint64_t kept = left >= 8 ? 0 : ~std::uint64_t{0} << (8 * left);
  const std::uint64_t merged = (copied_.word(index) & ~kept) | (rest_.word(index) & kept);
  return merged ^ (corrupt_word_ == index ? 1 : 0);
}

void Contents::fill(const Fill& fill) {
  *this = {};
  rest_.fill = fill;
}

bool Contents::copy_from(const Contents& source, std::int64_t bytes, bool corrupts) {
  const bool relays = source.copied_bytes_ > 0;
  if (relays && source.copied_bytes_ != bytes) return false;
  copied_ = relays ? source.copied_ : source.rest_;
  copied_bytes_ = bytes;
  corrupt_word_ = corrupts ? std::optional(bytes / 16) : source.corrupt_word_;
  if (rest_.memory == nullptr) return true;
  // A repeated copy need not be written again, and its first word shows that.
  if (rest_.memory[0] != word(0)) {
    for (std::int64_t index = 0; 8 * index < bytes; ++index) rest_.memory[index] = word(index);
  }
  *this = Contents(rest_.memory);
  return true;
}

std::int64_t Contents::count_wrong(std::int64_t words, const Fill& expected) const {
  constexpr std::int64_t samples = 64;
  std::set<std::int64_t> indices = {corrupt_word_.value_or(0), words - 1};
  for (const std::int64_t bytes : {copied_bytes_, expected.bytes}) {
    indices.insert({bytes / 8 - 1, bytes / 8});
  }
  for (std::int64_t sample = 0; sample < samples; ++sample)
    indices.insert(words * sample / samples);
  std::int64_t wrong = 0;
  for (const std::int64_t index : indices) {
    if (index >= 0 && index < words && word(index) != expected(index)) ++wrong;
  }
  return wrong;
}

}  // namespace memstrata::stand_in
