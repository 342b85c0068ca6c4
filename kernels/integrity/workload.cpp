#include "kernels/integrity/workload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

namespace memstrata::integrity {
namespace {

// A kernel that did not run would find nothing, and so pass any memory.
void require_working_check(TestedMemory& memory) {
  const Span last_page{memory.words() - page_words, page_words};
  const Data zeros;
  memory.sweep({.span = last_page, .written = &zeros});
  memory.write({memory.words() - 1}, {~Word{0}});
  if (memory.sweep({.span = last_page, .expected = &zeros}).count == 0) {
    throw std::runtime_error("the check missed a word that was made wrong on purpose");
  }
}

using BitHistogram = std::array<std::int64_t, 64>;

BitHistogram histogram_of(const std::vector<WrongWord>& words) {
  BitHistogram counts{};
  for (const WrongWord& word : words) {
    const Word wrong_bits = word.first_read.expected ^ word.first_read.actual;
    for (std::size_t bit = 0; bit < counts.size(); ++bit) {
      if ((wrong_bits >> bit & 1U) != 0) ++counts[bit];
    }
  }
  return counts;
}

std::string describe_bits(const BitHistogram& counts) {
  constexpr int most_named = 8;
  const auto positions = std::ranges::count_if(counts, [](auto count) { return count > 0; });
  if (positions > most_named) return fmt::format("{} of the 64", positions);
  std::string text;
  for (std::size_t bit = 0; bit < counts.size(); ++bit) {
    if (counts[bit] == 0) continue;
    text += fmt::format("{}{} ({}x)", text.empty() ? "" : ", ", bit, counts[bit]);
  }
  return text;
}

std::string hexadecimal(Word word) { return fmt::format("{:#018x}", word); }

}  // namespace

MemoryTest::MemoryTest(std::unique_ptr<TestedMemory> memory, const TestParameters& parameters)
    : memory_(std::move(memory)), parameters_(parameters), tester_(*memory_) {
  require_working_check(*memory_);
}

void MemoryTest::reset() { tester_.emplace(*memory_); }

void MemoryTest::run() {
  const std::int64_t before = tester_->evidence().moved_words;
  parameters_.pattern.run(
      *tester_, {Random(parameters_.seed, runs_++), parameters_.passes, parameters_.wait_seconds});
  words_of_last_run_ = tester_->evidence().moved_words - before;
}

Work MemoryTest::work() const {
  const auto bytes = static_cast<double>(words_of_last_run_ * word_bytes);
  return {.bytes = bytes, .dram_bytes = bytes};
}

Problem MemoryTest::verify() {
  const Evidence& evidence = tester_->evidence();
  if (evidence.checks == 0) return "no check has run";
  if (evidence.wrong_words == 0) return {};
  const auto& [index, expected, actual] = evidence.listed.front().first_read;
  return fmt::format(
      "wrong words: {}; the first, at offset {:#x}, was {} and should be {}; wrong bits: {}; "
      "a second read agreed in {} of {}",
      evidence.wrong_words, index * word_bytes, hexadecimal(actual), hexadecimal(expected),
      describe_bits(histogram_of(evidence.listed)),
      std::ranges::count_if(evidence.listed, &WrongWord::second_read_agrees),
      evidence.listed.size());
}

Counters MemoryTest::counters(const Timing& /*timing*/) const {
  const Evidence& evidence = tester_->evidence();
  const auto bytes = static_cast<double>(memory_->words() * word_bytes);
  Counters counters = {{"tested_bytes", bytes},
                       {"tested_fraction", bytes / static_cast<double>(parameters_.capacity_bytes)},
                       {"allocation_seconds", parameters_.allocation_seconds},
                       {"wrong_words", static_cast<double>(evidence.wrong_words)}};
  if (evidence.wrong_words == 0) return counters;
  counters["examined_words"] = static_cast<double>(evidence.listed.size());
  counters["second_reads_agreeing"] =
      static_cast<double>(std::ranges::count_if(evidence.listed, &WrongWord::second_read_agrees));
  return counters;
}

std::string MemoryTest::details() const {
  constexpr std::size_t most_shown = 16;
  const std::vector<WrongWord>& listed = tester_->evidence().listed;
  if (listed.empty()) return {};
  nlohmann::ordered_json details;
  for (std::size_t n = 0; n < std::min(most_shown, listed.size()); ++n) {
    const auto& [index, expected, actual] = listed[n].first_read;
    // Many readers of JSON would round a 64-bit number.
    details["first_wrong_words"].push_back(
        {{"offset", index * word_bytes},
         {"address", hexadecimal(memory_->address() + index * word_bytes)},
         {"check", listed[n].check},
         {"expected", hexadecimal(expected)},
         {"actual", hexadecimal(actual)},
         {"second_read", hexadecimal(listed[n].second_read)}});
  }
  details["wrong_bit_counts"] = histogram_of(listed);
  return details.dump();
}

}  // namespace memstrata::integrity
