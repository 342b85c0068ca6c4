#include "core/cuda/fill.cuh"

#include "core/base/sizes.hpp"
#include "core/cuda/device.hpp"

namespace memstrata::cuda {
namespace {

constexpr int block = 256;
constexpr int per_thread = 4;

__device__ unsigned long long wrong_words;

template <bool Writes, class Word>
__global__ void visit(Word* words, std::int64_t count, Fill fill) {
  int wrong = 0;
  for (int n = 0; n < per_thread; ++n) {
    const std::int64_t i = (std::int64_t{blockIdx.x} * per_thread + n) * block + threadIdx.x;
    if (i >= count) break;
    if constexpr (Writes) {
      words[i] = fill(i);
    } else {
      wrong += words[i] != fill(i);
    }
  }
  if (wrong != 0) atomicAdd(&wrong_words, wrong);
}

template <bool Writes, class Word>
void launch(Word* words, std::int64_t count, const Fill& fill, const Stream& stream) {
  const auto blocks = static_cast<unsigned>(divide_up(count, block * per_thread));
  visit<Writes><<<blocks, block, 0, stream.get()>>>(words, count, fill);
  check_launches();
}

}  // namespace

void write_fill(std::uint64_t* words, std::int64_t count, const Fill& fill, const Stream& stream) {
  launch<true>(words, count, fill, stream);
}

std::int64_t count_wrong(const std::uint64_t* words, std::int64_t count, const Fill& fill,
                         const Stream& stream) {
  unsigned long long wrong = 0;
  check(cudaMemcpyToSymbolAsync(wrong_words, &wrong, sizeof(wrong), 0, cudaMemcpyHostToDevice,
                                stream.get()),
        "to clear a count");
  launch<false>(words, count, fill, stream);
  wait_for(stream);
  check(cudaMemcpyFromSymbol(&wrong, wrong_words, sizeof(wrong)), "to read a count");
  return static_cast<std::int64_t>(wrong);
}

}  // namespace memstrata::cuda
