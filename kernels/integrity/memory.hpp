#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/kokkos/placed.hpp"

// Says what the patterns need of a memory. Kokkos kernels provide it on real memory, and the tests
// provide it on a simulated one with faults.
namespace memstrata::integrity {

using Word = std::uint64_t;

inline constexpr std::int64_t word_bytes = sizeof(Word);

// The size of a memory is a multiple of this. A span starts and ends on a multiple of half of it.
inline constexpr std::int64_t page_words = 512;

// Describes the contents of a span as a table that repeats, with `step` added at each repetition.
// Every pattern's data has this form, so one kernel serves them all and computes no hash.
struct Data {
  // This is a multiple of 20 and of 128, which are the periods of the patterns.
  static constexpr std::int64_t period = 640;

  std::array<Word, period> table{};
  Word step = 0;

  Word at(std::int64_t index) const { return table[index % period] + index / period * step; }

  Data operator~() const {
    Data complement{.step = 0 - step};
    for (std::int64_t i = 0; i < period; ++i) complement.table[i] = ~table[i];
    return complement;
  }
};

// Both members count words.
struct Span {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

// One pass over a span. Each word is compared with `expected` and then replaced by `written`.
// Either may be null. Index 0 of the data is the span's first word.
struct Sweep {
  Span span;
  const Data* expected = nullptr;
  const Data* written = nullptr;
  bool descending = false;
};

struct Mismatch {
  std::int64_t index = 0;
  Word expected = 0;
  Word actual = 0;
};

// A sweep counts all wrong words, and lists at most this many.
inline constexpr std::int64_t most_listed = 4096;

struct Mismatches {
  std::int64_t count = 0;
  std::vector<Mismatch> listed;
};

// Each function returns when its work is done.
class TestedMemory {
 public:
  TestedMemory() = default;
  TestedMemory(const TestedMemory&) = delete;
  TestedMemory& operator=(const TestedMemory&) = delete;
  virtual ~TestedMemory() = default;

  virtual std::int64_t words() const = 0;

  // Returns the virtual address of word 0.
  virtual std::uintptr_t address() const = 0;

  // A wrong word and some of its neighbours are not overwritten, so that it can be read again.
  virtual Mismatches sweep(const Sweep& sweep) = 0;

  // The source and the target do not overlap.
  virtual void copy(Span source, std::int64_t target) = 0;

  virtual std::vector<Word> read(const std::vector<std::int64_t>& indices) = 0;
  virtual void write(const std::vector<std::int64_t>& indices, const std::vector<Word>& values) = 0;

  // Writes back and drops what the caches hold, so that the next read reaches the memory itself.
  virtual void evict() = 0;

  virtual void wait(double seconds) = 0;
};

// Whether a program may flush a line from the host's caches.
#if defined(__x86_64__) || defined(__aarch64__)
inline constexpr bool cpu_flushes_lines = true;
#else
inline constexpr bool cpu_flushes_lines = false;
#endif

struct Allocation {
  std::int64_t words = 0;
  // This many more words are read to displace the others from the caches. With none, a CPU flushes
  // each line instead.
  std::int64_t eviction_words = 0;
  Placement placement;
};

// Allocates the memory and touches all of its pages. Throws Unavailable if it cannot be had. The
// function is compiled for the CPU and for the GPU, as core/kokkos/form.hpp explains.
using AllocateMemory = std::unique_ptr<TestedMemory>(const Allocation&);
inline namespace for_cpu {
AllocateMemory allocate_memory;
}
inline namespace for_gpu {
AllocateMemory allocate_memory;
}

}  // namespace memstrata::integrity
