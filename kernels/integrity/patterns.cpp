#include "kernels/integrity/patterns.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/sizes.hpp"

namespace memstrata::integrity {
namespace {

// Returns the data whose first period holds `word_at(index)`.
template <class WordAt>
Data data_of(const WordAt& word_at, Word step = 0) {
  Data data{.step = step};
  for (std::int64_t i = 0; i < Data::period; ++i) data.table[i] = word_at(i);
  return data;
}

Data constant_data(Word word) {
  return data_of([word](std::int64_t /*index*/) { return word; });
}

// The step is odd, so a word of the table takes another value in each period of any memory.
Data pseudorandom_data(const Random& random) {
  return data_of([&random](std::int64_t i) { return random.bits(i); }, random.bits(-1) | 1U);
}

// This is Memtest86's algorithm, with a last check so that no write goes unchecked. A sequential
// march finds every coupling between two cells. Here many words are in flight at once and the
// caches delay writes, so a coupling between two such words can escape any single pattern.
void moving_inversions(Tester& tester, const Data& data) {
  const Data complement = ~data;
  tester.write(data);
  tester.march_up(data, complement);
  tester.march_down(complement, data);
  tester.check(data);
}

// Each bit then makes both transitions in both directions.
void moving_inversions_with_complement(Tester& tester, const Data& data) {
  moving_inversions(tester, data);
  moving_inversions(tester, ~data);
}

void write_invert_and_check(Tester& tester, Data data, std::int64_t inversions) {
  Data complement = ~data;
  tester.write(data);
  for (; inversions > 0; --inversions) {
    tester.march_up(data, complement);
    std::swap(data, complement);
  }
  tester.check(data);
}

}  // namespace

// A word and all those whose address differs from it in one bit get different values. If an address
// line is stuck or two are shorted, two of them are one cell. The walk starts from the first word,
// the last one and random ones, since only a page's low address bits are physical ones.
void address_walk(Tester& tester, const PatternOptions& options) {
  const std::int64_t words = tester.words();
  const auto starts = std::clamp<std::int64_t>(words * word_bytes / (2 * mib), 2, 1024);
  std::set<std::int64_t> visited;
  for (int n = 0; n < starts; ++n) {
    const auto start =
        n < 2 ? n * (words - 1) : static_cast<std::int64_t>(options.random.bits(-n) % Word(words));
    visited.insert(start);
    for (std::int64_t bit = 1; bit < words; bit *= 2) {
      if ((start ^ bit) < words) visited.insert(start ^ bit);
    }
  }
  const std::vector<std::int64_t> indices(visited.begin(), visited.end());
  for (const Word inversion : {Word{0}, ~Word{0}}) {
    std::vector<Word> values(indices.size());
    for (std::size_t n = 0; n < indices.size(); ++n) {
      values[n] = options.random.bits(indices[n]) ^ inversion;
    }
    tester.probe(indices, values);
  }
}

// Each word holds its offset in bytes, and then the complement of that.
void own_address(Tester& tester, const PatternOptions& /*options*/) {
  const auto offset = [](std::int64_t index) { return static_cast<Word>(index * word_bytes); };
  write_invert_and_check(tester, data_of(offset, offset(Data::period)), 1);
}

void ones_and_zeros(Tester& tester, const PatternOptions& /*options*/) {
  moving_inversions_with_complement(tester, constant_data(0));
}

// A one walks through every byte, and then a zero does.
void walking_8bit(Tester& tester, const PatternOptions& /*options*/) {
  for (int bit = 0; bit < 8; ++bit) {
    moving_inversions_with_complement(tester, constant_data(Word{0x0101010101010101} << bit));
  }
}

void random_word(Tester& tester, const PatternOptions& options) {
  moving_inversions_with_complement(tester, constant_data(options.random.bits(0)));
}

// The data is a shifting bit, inverted in every other word. It moves 64 times from one half of the
// memory to the other, and is checked only then.
void block_move(Tester& tester, const PatternOptions& /*options*/) {
  constexpr int moves = 64;
  // Each move also rotates the half by this many words, so that every cell's contents change.
  constexpr std::int64_t rotation = 16;
  const auto after = [](int done) {
    return data_of([done](std::int64_t index) {
      const std::int64_t origin = index + done * rotation;
      const Word bit = Word{1} << (origin / 2 % 64);
      return origin % 2 == 0 ? bit : ~bit;
    });
  };
  const std::int64_t half = tester.words() / 2;
  Span source{0, half};
  Span target{half, half};
  tester.write(after(0), source);
  tester.write(~after(moves - 1), target);
  for (int move = 0; move < moves; ++move) {
    tester.copy({source.first + rotation, half - rotation}, target.first);
    tester.copy({source.first, rotation}, target.first + half - rotation);
    std::swap(source, target);
  }
  tester.check(after(moves), source);
  tester.check(after(moves - 1), target);
}

// One bit is set in each 32-bit cell, one place further left than in the cell before. The first
// cell's bit takes all 32 places.
void walking_32bit(Tester& tester, const PatternOptions& /*options*/) {
  for (int shift = 0; shift < 32; ++shift) {
    const auto cell = [shift](std::int64_t number) { return Word{1} << ((number + shift) % 32); };
    moving_inversions(
        tester, data_of([&cell](std::int64_t i) { return cell(2 * i) | cell(2 * i + 1) << 32; }));
  }
}

void random_data(Tester& tester, const PatternOptions& options) {
  moving_inversions_with_complement(tester, pseudorandom_data(options.random));
}

// Every 20th word keeps a random value while all others change to its complement.
void modulo_20(Tester& tester, const PatternOptions& options) {
  constexpr int modulus = 20;
  for (int offset = 0; offset < modulus; ++offset) {
    const Word word = options.random.bits(offset);
    const Data before = constant_data(word);
    const Data after =
        data_of([=](std::int64_t i) { return i % modulus == offset ? word : ~word; });
    tester.write(before);
    tester.march_up(before, after);
    tester.check(after);
  }
}

void retention(Tester& tester, const PatternOptions& options) {
  for (const Word word : {Word{0}, ~Word{0}}) {
    const Data data = constant_data(word);
    tester.write(data);
    tester.wait(options.wait_seconds);
    tester.check(data);
  }
}

// Random data switches the most wires, and so draws the most power.
void stress(Tester& tester, const PatternOptions& options) {
  write_invert_and_check(tester, pseudorandom_data(options.random), options.passes);
}

}  // namespace memstrata::integrity
