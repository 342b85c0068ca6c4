#include "memstrata/heap/page_map.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <utility>
#include <vector>

namespace memstrata::heap_detail {
namespace {

// A flag for each page.
struct Model {
  std::vector<char> taken;

  unsigned highest_gap(unsigned length, unsigned floor, unsigned end) const {
    for (unsigned open = 0; end-- > floor;) {
      open = taken[end] != 0 ? 0 : open + 1;
      if (open == length) return end;
    }
    return no_page;
  }

  unsigned lowest(char flag, unsigned first, unsigned end) const {
    while (first < end && taken[first] != flag) ++first;
    return first < end ? first : no_page;
  }

  void set(char flag, unsigned first, unsigned end) {
    std::fill(taken.begin() + first, taken.begin() + end, flag);
  }
};

TEST(PageMap, AgreesWithAFlagForEachPage) {
  constexpr unsigned count = 9001;  // three words of marks, and a last word that is not whole
  std::vector<Word> words((count / word_bits + 1) * PageMap::spacing);
  std::vector<Word> marks(3);
  const PageMap map{words.data(), marks.data()};
  Model model{std::vector<char>(count)};
  std::vector<std::pair<unsigned, unsigned>> held;
  std::mt19937 random(1);
  const auto below = [&](std::size_t bound) { return static_cast<unsigned>(random() % bound); };
  for (int step = 0; step < 4000; ++step) {
    const unsigned length = 1 + below(2U << below(11));
    const unsigned end = below(2) == 0 ? count : 1 + below(count);
    const unsigned floor = below(2) == 0 ? 0 : below(end);
    const unsigned gap = map.highest_gap(length, floor, end);
    ASSERT_EQ(gap, model.highest_gap(length, floor, end));
    ASSERT_EQ(map.lowest_free(floor, end), model.lowest(0, floor, end));

    // A claim that begins in a gap and runs into a taken page must leave nothing behind.
    const unsigned first = gap == no_page ? floor : gap;
    const unsigned last = std::min(count, first + length + (below(4) == 0 ? below(700) : 0));
    const unsigned obstacle = model.lowest(1, first, last);
    ASSERT_EQ(map.claim(first, last), obstacle == no_page ? last : obstacle);
    if (obstacle == no_page) {
      model.set(1, first, last);
      held.emplace_back(first, last);
    }
    if (!held.empty() && below(10) < (step / 500 % 2 == 0 ? 1U : 7U)) {
      std::swap(held[below(held.size())], held.back());
      map.release(held.back().first, held.back().second);
      model.set(0, held.back().first, held.back().second);
      held.pop_back();
    }
    // A missing mark costs only time, so no answer above would show it.
    for (unsigned w = 0; w <= count / word_bits; ++w) {
      ASSERT_EQ((marks[w / word_bits] & bit(w % word_bits)) != 0, ~*map.word(w) == 0);
    }
  }
}

}  // namespace
}  // namespace memstrata::heap_detail
