#pragma once

#include <algorithm>
#include <vector>

#include "core/base/random.hpp"
#include "kernels/integrity/memory.hpp"

namespace memstrata::integrity {

enum class Defect {
  none,
  stuck_bit,
  failed_transition,      // The bit cannot change to `value`.
  bridged_bits,           // Two bits of a word both take their logical AND.
  stuck_address_line,     // One bit of every address is `value`.
  shorted_address_lines,  // Two bits of every address both take their logical AND.
  coupled_cells,          // A rise or a fall of the aggressor's bit sets the victim's to `value`.
  decay,                  // The bit becomes `value` within a second.
  misread,                // The cell is sound, but its first read has the bit inverted.
};

// A memory of 1024 words with one defect, whose place and polarity follow from a seed.
class SimulatedMemory final : public TestedMemory {
 public:
  static constexpr int address_bits = 10;
  static constexpr std::int64_t size = 1 << address_bits;

  // A sweep reads `window` words before it writes any of them, as threads that run together do.
  SimulatedMemory(Defect defect, std::uint64_t seed, std::int64_t window = 1)
      : defect_(defect), window_(window), random_(seed, 0) {}

  std::int64_t victim() const { return victim_; }
  Word victim_bit() const { return bit_; }

  std::int64_t words() const override { return size; }
  std::uintptr_t address() const override { return 0x7f0000000000; }

  Mismatches sweep(const Sweep& sweep) override {
    const auto [first, count] = sweep.span;
    begin_step(sweep.expected != nullptr);
    Mismatches wrong;
    std::vector<std::int64_t> sound;
    for (std::int64_t n = 0; n < count; ++n) {
      const std::int64_t i = sweep.descending ? count - 1 - n : n;
      const Word expected = sweep.expected != nullptr ? sweep.expected->at(i) : 0;
      const Word actual = sweep.expected != nullptr ? load(first + i) : 0;
      if (actual != expected) {
        wrong.listed.push_back({first + i, expected, actual});
      } else if (sweep.written != nullptr) {
        sound.push_back(i);
      }
      if ((n + 1) % window_ != 0 && n + 1 < count) continue;
      for (const std::int64_t index : sound) store(first + index, sweep.written->at(index));
      sound.clear();
    }
    wrong.count = std::ssize(wrong.listed);
    return wrong;
  }

  void copy(Span source, std::int64_t target) override {
    begin_step(true);
    for (std::int64_t i = 0; i < source.count; ++i) store(target + i, load(source.first + i));
  }

  std::vector<Word> read(const std::vector<std::int64_t>& indices) override {
    begin_step(true);
    std::vector<Word> values(indices.size());
    std::ranges::transform(indices, values.begin(), [this](auto index) { return load(index); });
    return values;
  }

  void write(const std::vector<std::int64_t>& indices, const std::vector<Word>& values) override {
    begin_step(false);
    for (std::size_t n = 0; n < indices.size(); ++n) store(indices[n], values[n]);
  }

  void evict() override { is_evicted_ = true; }

  void wait(double seconds) override {
    if (defect_ == Defect::decay && seconds >= 1) force(cells_[victim_], bit_, value_);
  }

  // This counts the steps that read although no eviction came after the step before.
  int cached_reads() const { return cached_reads_; }

 private:
  template <class Bits>
  static void force(Bits& word, Bits bits, bool value) {
    word = value ? word | bits : word & ~bits;
  }

  void begin_step(bool reads) {
    if (reads && !is_evicted_) ++cached_reads_;
    is_evicted_ = false;
  }

  // Returns a number below `bound` that differs from `other`.
  std::int64_t another(int draw, std::int64_t other, std::int64_t bound) const {
    return (other + 1 + random_.below(draw, bound - 1)) % bound;
  }

  std::int64_t decode(std::int64_t index) const {
    if (defect_ == Defect::stuck_address_line) force(index, std::int64_t{1} << line_, value_);
    if (defect_ == Defect::shorted_address_lines) force(index, lines_, (index & lines_) == lines_);
    return index;
  }

  Word load(std::int64_t index) {
    Word word = cells_[decode(index)];
    if (index != victim_) return word;
    if (defect_ == Defect::stuck_bit) force(word, bit_, value_);
    if (defect_ == Defect::misread && loads_of_victim_++ == 0) word ^= bit_;
    return word;
  }

  void store(std::int64_t index, Word word) {
    Word& cell = cells_[decode(index)];
    if (index == victim_) {
      if (defect_ == Defect::failed_transition && ((cell & bit_) != 0) != value_) {
        force(word, bit_, !value_);
      }
      const Word pair = bit_ | other_bit_;
      if (defect_ == Defect::bridged_bits) force(word, pair, (word & pair) == pair);
    }
    const Word changed = on_rise_ ? word & ~cell : cell & ~word;
    if (defect_ == Defect::coupled_cells && index == aggressor_ && (changed & other_bit_) != 0) {
      force(cells_[victim_], bit_, value_);
    }
    cell = word;
  }

  Defect defect_;
  std::int64_t window_;
  Random random_;
  std::int64_t victim_ = random_.below(0, size);
  std::int64_t aggressor_ = another(1, victim_, size);
  Word bit_ = Word{1} << random_.below(2, 64);
  Word other_bit_ = Word{1} << another(3, random_.below(2, 64), 64);
  std::int64_t line_ = random_.below(4, address_bits);
  std::int64_t lines_ = 1 << line_ | 1 << another(5, line_, address_bits);
  bool value_ = random_.below(6, 2) == 1;
  bool on_rise_ = random_.below(7, 2) == 1;
  std::vector<Word> cells_ = std::vector<Word>(size);
  int loads_of_victim_ = 0;
  bool is_evicted_ = false;
  int cached_reads_ = 0;
};

}  // namespace memstrata::integrity
