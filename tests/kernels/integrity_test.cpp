// Runs Integrity's kernels on the backend's real memory, in which bytes are changed on purpose.

#include <gmock/gmock.h>

#include <functional>

#include "core/base/sizes.hpp"
#include "core/kokkos/form.hpp"
#include "kernels/integrity/workload.hpp"
#include "tests/kernels/harness.hpp"

namespace memstrata::integrity {
namespace {

// This is no multiple of the data's period, nor of what a GPU's thread covers.
constexpr std::int64_t awkward_words = 13 * page_words;

// Passes everything on to real memory, which `meddle` may change between two passes.
class MeddledMemory final : public TestedMemory {
 public:
  explicit MeddledMemory(std::int64_t words = awkward_words)
      : real_(MEMSTRATA_FORM::allocate_memory({words, page_words})) {}

  std::int64_t words() const override { return real_->words(); }
  std::uintptr_t address() const override { return real_->address(); }
  Mismatches sweep(const Sweep& sweep) override {
    return skips_sweeps ? Mismatches() : real_->sweep(sweep);
  }
  void copy(Span source, std::int64_t target) override {
    if (!skips_copies) real_->copy(source, target);
  }
  std::vector<Word> read(const std::vector<std::int64_t>& indices) override {
    return real_->read(indices);
  }
  void write(const std::vector<std::int64_t>& indices, const std::vector<Word>& values) override {
    real_->write(indices, values);
  }
  void evict() override {
    if (meddle) meddle(++evictions_);
    real_->evict();
  }
  void wait(double seconds) override { real_->wait(seconds); }

  void flip(std::int64_t index, Word bits) { write({index}, {read({index}).front() ^ bits}); }

  std::function<void(int eviction)> meddle;
  bool skips_sweeps = false;
  bool skips_copies = false;

 private:
  std::unique_ptr<TestedMemory> real_;
  int evictions_ = 0;
};

Evidence evidence_of(RunPattern* pattern, TestedMemory& memory) {
  Tester tester(memory);
  pattern(tester, {Random(1, 0), 3});
  return tester.evidence();
}

TEST(Integrity, SoundMemoryPassesEveryPatternWithAllOfItsChecks) {
  const std::array checks = {2, 2, 2 * 3, 16 * 3, 2 * 3, 2, 32 * 3, 2 * 3, 20 * 2, 2, 3 + 1};
  for (const std::int64_t words : {page_words, awkward_words}) {
    MeddledMemory memory(words);
    for (std::size_t p = 0; p < test_patterns.size(); ++p) {
      const Evidence evidence = evidence_of(test_patterns[p].run, memory);
      EXPECT_EQ(evidence.wrong_words, 0) << test_patterns[p].name;
      EXPECT_EQ(evidence.checks, checks.at(p)) << test_patterns[p].name;
    }
  }
}

TEST(Integrity, EveryWordIsWrittenWithItsOwnValue) {
  MeddledMemory memory;
  evidence_of(own_address, memory);
  std::vector<std::int64_t> indices;
  std::vector<Word> expected;
  for (std::int64_t index = 0; index < awkward_words; ++index) {
    indices.push_back(index);
    expected.push_back(~static_cast<Word>(8 * index));
  }
  EXPECT_EQ(memory.read(indices), expected);
}

// The three checks are the march up, the march down and the last read.
TEST(Integrity, AByteChangedBetweenTwoPassesIsFoundAtItsAddress) {
  constexpr Word byte = Word{0xa5} << 24;
  for (const int check : {1, 2, 3}) {
    for (const std::int64_t index : {std::int64_t{0}, std::int64_t{3205}, awkward_words - 1}) {
      MeddledMemory memory;
      memory.meddle = [&](int eviction) {
        if (eviction == check) memory.flip(index, byte);
      };
      const Evidence evidence = evidence_of(random_data, memory);
      ASSERT_EQ(evidence.wrong_words, 1);
      const WrongWord& wrong = evidence.listed.at(0);
      EXPECT_EQ(wrong.first_read.index, index);
      EXPECT_EQ(wrong.first_read.expected ^ wrong.first_read.actual, byte);
      EXPECT_EQ(wrong.check, check);
      EXPECT_TRUE(wrong.second_read_agrees());
    }
  }
}

TEST(Integrity, AFloodIsCountedInFullAndEndsThePattern) {
  MeddledMemory memory;
  memory.meddle = [&memory](int eviction) {
    const Data zeros;
    if (eviction == 1) memory.sweep({.span = {0, awkward_words}, .written = &zeros});
  };
  const Evidence evidence = evidence_of(walking_8bit, memory);
  EXPECT_EQ(evidence.wrong_words, awkward_words);
  EXPECT_EQ(std::ssize(evidence.listed), most_listed);
  EXPECT_EQ(evidence.checks, 1);
}

TEST(Integrity, AnIdleKernelCannotPass) {
  auto memory = std::make_unique<MeddledMemory>();
  memory->skips_copies = true;
  EXPECT_GT(evidence_of(block_move, *memory).wrong_words, 0);
  memory->skips_sweeps = true;
  EXPECT_THROW(MemoryTest(std::move(memory), {test_patterns[1]}), std::runtime_error);
  EXPECT_EQ(MemoryTest(std::make_unique<MeddledMemory>(), {test_patterns[1]}).verify(),
            "no check has run");
}

TEST(Integrity, ReachesWordsBeyond32BitIndices) {
  constexpr std::int64_t words = (std::int64_t{1} << 32) + page_words;
  const Device device = testing::this_machine().device;
  if (device.uuid.empty() || device.free_bytes < words * word_bytes + gib) {
    GTEST_SKIP() << "needs a GPU with 33 GiB";
  }
  MeddledMemory memory(words);
  memory.meddle = [&memory](int eviction) {
    if (eviction == 2) memory.flip(words - 3, 0xff00);
  };
  const Evidence evidence = evidence_of(own_address, memory);
  ASSERT_EQ(evidence.wrong_words, 1);
  EXPECT_EQ(evidence.listed.at(0).first_read.index, words - 3);
  EXPECT_EQ(evidence.listed.at(0).first_read.expected, ~static_cast<Word>(8 * (words - 3)));
}

}  // namespace
}  // namespace memstrata::integrity
