#pragma once

#include <optional>

#include "kernels/integrity/memory.hpp"

namespace memstrata::integrity {

struct WrongWord {
  Mismatch first_read;
  Word second_read = 0;
  std::int64_t check = 0;  // This counts the pattern's checks from 1.

  // If so, the memory holds the wrong value. If not, it was changed on its way to the processor.
  bool second_read_agrees() const { return second_read == first_read.actual; }
};

struct Evidence {
  std::int64_t checks = 0;
  std::int64_t moved_words = 0;  // A word counts once for each read and each write.
  std::int64_t wrong_words = 0;  // A word counts once for each check that finds it wrong.
  // These are at most `most_listed` of them, by check and then by address.
  std::vector<WrongWord> listed;
};

// Offers the steps that patterns are made of, and collects what they find. It empties the caches
// before each step that reads, and reads each wrong word a second time. Once the list of wrong
// words is full, further steps do nothing.
class Tester {
 public:
  explicit Tester(TestedMemory& memory) : memory_(memory) {}

  std::int64_t words() const { return memory_.words(); }
  const Evidence& evidence() const { return evidence_; }

  // Without a span, these take the whole memory.
  void write(const Data& data, std::optional<Span> span = {});
  void check(const Data& data, std::optional<Span> span = {});

  // Checks each word and then overwrites it, in the order of their addresses.
  void march_up(const Data& expected, const Data& written);
  void march_down(const Data& expected, const Data& written);

  void copy(Span source, std::int64_t target);

  // Writes all of the values to the words at these indices, and then checks them.
  void probe(const std::vector<std::int64_t>& indices, const std::vector<Word>& values);

  void wait(double seconds);

 private:
  Span whole() const { return {0, words()}; }
  bool has_enough() const { return std::ssize(evidence_.listed) == most_listed; }
  void run(const Sweep& sweep);
  void record_check(Mismatches wrong);

  TestedMemory& memory_;
  Evidence evidence_;
};

}  // namespace memstrata::integrity
