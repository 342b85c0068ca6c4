#include "kernels/integrity/tester.hpp"

#include <algorithm>
#include <utility>

namespace memstrata::integrity {

void Tester::write(const Data& data, std::optional<Span> span) {
  run({.span = span.value_or(whole()), .written = &data});
}

void Tester::check(const Data& data, std::optional<Span> span) {
  run({.span = span.value_or(whole()), .expected = &data});
}

void Tester::march_up(const Data& expected, const Data& written) {
  run({.span = whole(), .expected = &expected, .written = &written});
}

void Tester::march_down(const Data& expected, const Data& written) {
  run({.span = whole(), .expected = &expected, .written = &written, .descending = true});
}

void Tester::copy(Span source, std::int64_t target) {
  if (has_enough()) return;
  memory_.evict();
  memory_.copy(source, target);
  evidence_.moved_words += 2 * source.count;
}

void Tester::probe(const std::vector<std::int64_t>& indices, const std::vector<Word>& values) {
  if (has_enough()) return;
  memory_.write(indices, values);
  memory_.evict();
  const std::vector<Word> actual = memory_.read(indices);
  evidence_.moved_words += 2 * std::ssize(indices);
  Mismatches wrong;
  for (std::size_t n = 0; n < indices.size(); ++n) {
    if (actual[n] != values[n]) wrong.listed.push_back({indices[n], values[n], actual[n]});
  }
  wrong.count = std::ssize(wrong.listed);
  record_check(std::move(wrong));
}

void Tester::wait(double seconds) {
  if (has_enough()) return;
  memory_.evict();
  memory_.wait(seconds);
}

void Tester::run(const Sweep& sweep) {
  if (has_enough()) return;
  if (sweep.written != nullptr) evidence_.moved_words += sweep.span.count;
  if (sweep.expected == nullptr) {
    memory_.sweep(sweep);
    return;
  }
  memory_.evict();
  Mismatches wrong = memory_.sweep(sweep);
  evidence_.moved_words += sweep.span.count;
  const bool left_words_unwritten = wrong.count > 0 && sweep.written != nullptr;
  record_check(std::move(wrong));
  if (left_words_unwritten) memory_.sweep({.span = sweep.span, .written = sweep.written});
}

void Tester::record_check(Mismatches wrong) {
  ++evidence_.checks;
  if (wrong.count == 0) return;
  evidence_.wrong_words += wrong.count;
  std::ranges::sort(wrong.listed, {}, &Mismatch::index);
  wrong.listed.resize(std::min(wrong.listed.size(), most_listed - evidence_.listed.size()));
  std::vector<std::int64_t> indices(wrong.listed.size());
  std::ranges::transform(wrong.listed, indices.begin(), &Mismatch::index);
  memory_.evict();
  const std::vector<Word> again = memory_.read(indices);
  for (std::size_t n = 0; n < indices.size(); ++n) {
    evidence_.listed.push_back({wrong.listed[n], again[n], evidence_.checks});
  }
}

}  // namespace memstrata::integrity
