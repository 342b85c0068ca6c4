#include "core/base/sizes.hpp"
#include "core/kokkos/atomics.hpp"
#include "kernels/soak/kernels.hpp"

namespace memstrata::soak {
inline namespace MEMSTRATA_FORM {
namespace {

constexpr int pack_words = Pack<Word>::size;

// A GPU's thread rewrites this many packs, so that enough loads are in flight.
constexpr int packs_per_thread = 2;

struct GpuRewrite {
  Slice slice;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(auto thread) const {
    const Index first = slice.first + thread * pack_words;
    const Index stride = slice.count / packs_per_thread;
    Pack<Word> packs[packs_per_thread];
    MEMSTRATA_UNROLL
    for (int p = 0; p < packs_per_thread; ++p)
      packs[p] = load_pack(slice.words, first + p * stride);
    Index wrong = 0;
    MEMSTRATA_UNROLL
    for (int p = 0; p < packs_per_thread; ++p) {
      const Word hash = slice.random.bits((first + p * stride) / pack_words);
      MEMSTRATA_UNROLL
      for (int l = 0; l < pack_words; ++l) {
        wrong += packs[p].lane[l] != (hash ^ slice.old_keys[l]) ? 1 : 0;
        packs[p].lane[l] = hash ^ slice.new_keys[l];
      }
      store_pack(slice.words, first + p * stride, packs[p]);
    }
    if (wrong != 0) add_atomically(*slice.wrong_words, wrong);
  }
};

struct CpuRewrite {
  Slice shared;

  __attribute__((flatten)) void operator()(const auto& team) const {
    if (team.league_rank() >= shared.shares) return;
    constexpr Index lanes = cpu_vector_bytes / sizeof(Word);
    const Slice slice = shared;  // The stores cannot alias a copy, so its keys stay in registers.
    const Index first = slice.first + team.league_rank() * slice.share_words;
    CpuVector<Word> wrong = {};
    for (Index i = first; i < first + slice.count; i += pack_words) {
      const Word hash = slice.random.bits(i / pack_words);
      for_each_index<pack_words / lanes>([&](Index v) {
        Word* const words = slice.words + i + v * lanes;
        const CpuVector<Word> flipped =
            load_vector(words) ^ load_vector(slice.old_keys + v * lanes) ^ hash;
        wrong += (flipped | -flipped) >> 63;  // That is 1 unless no bit is flipped.
        store_vector(words, load_vector(slice.new_keys + v * lanes) ^ hash);
      });
    }
    Word counts[lanes];
    store_vector(counts, wrong);
    for (const Word count : counts) {
      if (count != 0) add_atomically(*slice.wrong_words, static_cast<Index>(count));
    }
  }
};

// Says what each word holds after it was rewritten `generation` times.
struct Content {
  Random hashes;
  Random keys;

  KOKKOS_INLINE_FUNCTION Word key(Index generation, Index word) const {
    return keys.bits(generation * pack_words + word % pack_words);
  }
  KOKKOS_INLINE_FUNCTION Word operator()(Index generation, Index word) const {
    return hashes.bits(word / pack_words) ^ key(generation, word);
  }
};

// A kernel that did nothing would count no error, so a sample of what it stored is checked too.
void check_sample(const Slice& slice, Content content, Index generation) {
  constexpr Index samples = 1024;
  Kokkos::parallel_for(
      "Soak::sample", Range(0, samples), KOKKOS_LAMBDA(Index sample) {
        const Index i = slice.first + sample % slice.shares * slice.share_words +
                        content.hashes.below(sample, slice.count);
        if (slice.words[i] != content(generation, i)) add_atomically(*slice.wrong_words, Index{1});
      });
}

}  // namespace

void rewrite(const Slice& slice) {
  if constexpr (on_gpu) {
    Kokkos::parallel_for("Soak::memory", Range(0, slice.count / pack_words / packs_per_thread),
                         GpuRewrite{slice});
  } else {
    Kokkos::parallel_for("Soak::memory", team_per_thread(slice.shares), CpuRewrite{slice});
  }
}

KernelLoad make_memory_load(const MemoryConfig& config,
                            const std::function<void(const Slice&)>& kernel) {
  const int shares = on_gpu ? 1 : config.threads;
  const Index slices = divide_up(config.bytes, config.launch_bytes);
  constexpr Index unit = 256;  // So many words keep each warp's accesses on whole lines.
  const Index count = std::max<Index>(config.bytes / 8 / shares / slices / unit, 1) * unit;
  const Index share_words = slices * count;

  const auto placed = std::make_shared<Placed>(config.placement);
  const auto words = allocate<Word>("Soak::words", shares * share_words);
  placed->place(words);
  const Content content{Random(config.seed, 0), Random(config.seed, 1)};
  Kokkos::parallel_for(
      "Soak::fill", Range(0, shares * share_words),
      KOKKOS_LAMBDA(Index i) { words(i) = content(0, i); });
  Exec().fence();
  placed->confirm();

  const Array<Index> wrong_words("Soak::wrong_words", 1);
  const auto slice_of = [=](Index launch) {
    Slice slice{words.data(), launch % slices * count, count,         share_words,
                shares,       wrong_words.data(),      content.hashes};
    for (int l = 0; l < pack_words; ++l) {
      slice.old_keys[l] = content.key(launch / slices, l);
      slice.new_keys[l] = content.key(launch / slices + 1, l);
    }
    return slice;
  };
  const auto launches = std::make_shared<Index>(0);
  const auto launch = [=, keeps_threads_bound = placed] {
    kernel(slice_of((*launches)++));
    Exec().fence();
  };
  const auto take_errors = [=] {
    const Index last = *launches - 1;
    check_sample(slice_of(last), content, last / slices + 1);
    return take_count(wrong_words);
  };
  return {16 * static_cast<double>(count) * shares, launch, take_errors};
}

KernelLoad create_memory_load(const MemoryConfig& config) {
  return make_memory_load(config, rewrite);
}

}  // namespace MEMSTRATA_FORM
}  // namespace memstrata::soak
