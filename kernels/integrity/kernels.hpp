#pragma once

#include "core/kokkos/atomics.hpp"
#include "core/kokkos/pack.hpp"
#include "kernels/integrity/memory.hpp"

// The kernels that test memory. A GPU's thread calls one with the number of an item, and a CPU's
// thread with a stretch of items.
namespace memstrata::integrity {
inline namespace MEMSTRATA_FORM {

// Returns whether the condition holds for any thread that runs in lockstep with this one.
KOKKOS_FORCEINLINE_FUNCTION bool any_in_warp(bool condition) {
#if defined(__CUDA_ARCH__)
  return __any_sync(__activemask(), condition) != 0;
#elif defined(__HIP_DEVICE_COMPILE__)
  return __any(condition) != 0;
#else
  return condition;
#endif
}

// This is a Sweep as a kernel sees it. The device can reach all of its pointers.
struct SweepArguments {
  Word* words;  // This is the span's first word.
  Span span;
  bool descending;
  const Word* expected;
  Word expected_step;
  const Word* written;
  Word written_step;
  Word* wrong_count;
  Mismatch* listed;

  // Counts and lists the wrong ones among `Count` packs that were read `stride` words apart. It
  // takes the values that were read, since another load might not repeat the error. Its loops stay
  // rolled, or they would triple the registers of a GPU's kernel.
  template <int Count>
  KOKKOS_FORCEINLINE_FUNCTION void report(const Pack<Word> (&seen)[Count], Index first,
                                          Index stride) const {
    constexpr int width = Pack<Word>::size;
    Mismatch wrong[Count * width];
    MEMSTRATA_UNROLL
    for (int n = 0; n < Count * width; ++n) wrong[n].actual = seen[n / width].lane[n % width];
    int count = 0;
    MEMSTRATA_NO_UNROLL
    for (int n = 0; n < Count * width; ++n) {
      const Index i = first + n / width * stride + n % width;
      const Word value = expected[i % Data::period] + i / Data::period * expected_step;
      const Word actual = wrong[n].actual;
      if (i < span.count && actual != value) wrong[count++] = {span.first + i, value, actual};
    }
    const auto slot = static_cast<Index>(fetch_and_add<Word>(*wrong_count, count));
    MEMSTRATA_NO_UNROLL
    for (int n = 0; n < count && slot + n < most_listed; ++n) listed[slot + n] = wrong[n];
  }
};

// A thread takes the same pack in `depth` periods of the data, so it reads each table once.
template <bool Checks, bool Writes>
struct GpuSweep : SweepArguments {
  static constexpr int width = Pack<Word>::size;
  static constexpr int depth = 4;
  static constexpr Index columns = Data::period / width;

  Index items = divide_up(span.count, depth* Data::period) * columns;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index item) const {
    const auto place = static_cast<std::uint64_t>(descending ? items - 1 - item : item);
    const auto row = static_cast<Index>(place / columns * depth);
    const auto column = static_cast<Index>(place % columns * width);
    const Index first = row * Data::period + column;
    const auto is_inside = [&](int d) { return first + d * Data::period < span.count; };
    if constexpr (Checks) {
      Pack<Word> seen[depth] = {};
      MEMSTRATA_UNROLL
      for (int d = 0; d < depth; ++d) {
        if (is_inside(d)) seen[d] = load_pack(words, first + d * Data::period);
      }
      const Pack<Word> table = load_pack(expected, column);
      Word wrong_bits = 0;
      MEMSTRATA_UNROLL
      for (int d = 0; d < depth; ++d) {
        MEMSTRATA_UNROLL
        for (int l = 0; l < width; ++l) {
          const Word value = table.lane[l] + (row + d) * expected_step;
          if (is_inside(d)) wrong_bits |= seen[d].lane[l] ^ value;
        }
      }
      // A neighbour's store to the same sector would write a misread word back to the memory.
      if (any_in_warp(wrong_bits != 0)) {
        if (wrong_bits != 0) report(seen, first, Data::period);
        return;
      }
    }
    if constexpr (Writes) {
      const Pack<Word> table = load_pack(written, column);
      MEMSTRATA_UNROLL
      for (int d = 0; d < depth; ++d) {
        Pack<Word> pack = table;
        MEMSTRATA_UNROLL
        for (int l = 0; l < width; ++l) pack.lane[l] += (row + d) * written_step;
        if (is_inside(d)) store_pack(words, first + d * Data::period, pack);
      }
    }
  }
};

// A thread walks a stretch of the span in blocks of `depth` cache lines.
template <bool Checks, bool Writes>
struct CpuSweep : SweepArguments {
  static constexpr int depth = 4;
  static constexpr int block_words = depth * Pack<Word>::size;
  static constexpr int lanes = cpu_vector_bytes / word_bytes;
  static constexpr int vectors = block_words / lanes;

  Index items = span.count / block_words;

  void operator()(Index begin, Index end) const {
    const CpuSweep own = *this;  // The stores cannot alias a copy, so it stays in registers.
    for (Index item = begin; item < end; ++item) {
      own.visit((own.descending ? own.items - 1 - item : item) * block_words);
    }
  }

  [[gnu::always_inline]] void visit(Index first) const {
    const Word row = static_cast<Word>(first) / Data::period;
    const Word column = static_cast<Word>(first) % Data::period;
    Word* const block = words + first;
    if constexpr (Checks) {
      // The hardware's prefetcher stops at each small page.
      constexpr Index distance = 4 * kib / word_bytes;
      const Index ahead = std::clamp<Index>(first + (descending ? -distance : distance), 0,
                                            span.count - block_words);
      for_each_index<depth>([&](int d) { prefetch(words + ahead + d * Pack<Word>::size); });

      CpuVector<Word> seen[vectors];
      CpuVector<Word> wrong_bits{};
      for_each_index<vectors>([&](int v) {
        seen[v] = load_vector(block + v * lanes);
        wrong_bits |= seen[v] ^ (load_vector(expected + column + v * lanes) + row * expected_step);
      });
      Word any = 0;
      for_each_index<lanes>([&](int l) { any |= wrong_bits[l]; });
      if (any != 0) [[unlikely]] {
        Pack<Word> packs[depth];
        std::memcpy(packs, seen, sizeof(packs));
        return report(packs, first, Pack<Word>::size);
      }
    }
    if constexpr (Writes) {
      for_each_index<vectors>([&](int v) {
        const CpuVector<Word> value =
            load_vector(written + column + v * lanes) + row * written_step;
        // A line that was not read need not be fetched.
        if constexpr (Checks) {
          store_vector(block + v * lanes, value);
        } else {
          stream_vector(block + v * lanes, value);
        }
      });
    }
  }
};

// A CPU's first `workers` threads take stretches of the kernel's items in order. So a march keeps
// its order across the whole memory, and a slow core does not hold up the others.
template <class Kernel>
struct InStretches {
  Kernel kernel;
  Index workers;
  Index* next_item;

  void operator()(const Team& team) const {
    if (team.league_rank() >= workers) return;
    const Index stretch = std::max<Index>(kernel.items / (64 * workers), 1024);
    for (Index begin = 0; (begin = fetch_and_add(*next_item, stretch)) < kernel.items;) {
      kernel(begin, std::min(begin + stretch, kernel.items));
    }
    // This completes non-temporal stores and flushes.
#if defined(__x86_64__)
    _mm_mfence();
#elif defined(__aarch64__)
    asm volatile("dsb sy" ::: "memory");
#endif
  }
};

struct CopyPacks {
  const Word* source;
  Word* target;
  Index items;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index pack) const {
    store_pack(target, pack * Pack<Word>::size, load_pack(source, pack * Pack<Word>::size));
  }

  void operator()(Index begin, Index end) const {
    const CopyPacks own = *this;
    for (Index i = begin * Pack<Word>::size; i < end * Pack<Word>::size; i += Pack<Word>::size) {
      stream_pack(own.target, i, load_pack(own.source, i));
    }
  }
};

struct FlushLines {
  Word* words;
  Index items;

  void operator()(Index begin, Index end) const {
    for (Index pack = begin; pack < end; ++pack) {
      [[maybe_unused]] Word* const line = words + pack * Pack<Word>::size;
#if defined(__CLFLUSHOPT__)
      _mm_clflushopt(line);
#elif defined(__x86_64__)
      _mm_clflush(line);
#elif defined(__aarch64__)
      asm volatile("dc civac, %0" ::"r"(line) : "memory");
#endif
    }
  }
};

// Reads the words at the indices into `values`, or writes them from there.
struct AccessWords {
  Word* words;
  const Word* indices;
  Word* values;
  bool writes;

  KOKKOS_INLINE_FUNCTION void operator()(Index n) const {
    if (writes) {
      words[indices[n]] = values[n];
    } else {
      values[n] = words[indices[n]];
    }
  }
};

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::integrity
