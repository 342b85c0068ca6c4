#include "core/cuda/device.hpp"
#include "core/cuda/fill.cuh"
#include "kernels/buffer_alloc/api.hpp"

namespace memstrata::buffer_alloc {
namespace {

using Pool = std::shared_ptr<CUmemPoolHandle_st>;

// Makes a pool that keeps freed memory. The default pool would release it at every synchronization.
Pool make_pool() {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  cuda::check(cudaGetDevice(&properties.location.id), "to name the current device");
  cudaMemPool_t handle = nullptr;
  cuda::check(cudaMemPoolCreate(&handle, &properties), "to create a pool");
  const Pool pool(handle, cudaMemPoolDestroy);
  std::uint64_t threshold = ~std::uint64_t{0};
  cuda::check(cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &threshold),
              "to set up a pool");
  return pool;
}

// The host writes a pinned buffer, and a kernel the others.
class CudaApi final : public Api {
 public:
  explicit CudaApi(Kind kind) : kind_(kind), pool_(kind == Kind::pool ? make_pool() : nullptr) {}

  void allocate(std::int64_t words) override {
    count_ = words;
    if (pool_) {
      std::uint64_t* memory = nullptr;
      cuda::check(cudaMallocFromPoolAsync(&memory, 8 * words, pool_.get(), stream_.get()),
                  "to allocate from a pool");
      words_.reset(memory, [stream = stream_](void* first) { cudaFreeAsync(first, stream.get()); });
      cuda::wait_for(stream_);
    } else {
      words_ = cuda::allocate<std::uint64_t>(kind_ == Kind::managed  ? cuda::Space::managed
                                             : kind_ == Kind::pinned ? cuda::Space::pinned
                                                                     : cuda::Space::device,
                                             words);
    }
  }

  void write(const Fill& fill) override {
    if (kind_ == Kind::pinned) return write_fill(words_.get(), count_, fill);
    cuda::write_fill(words_.get(), count_, fill, stream_);
    cuda::wait_for(stream_);
  }

  std::int64_t wrong_words(const Fill& fill) override {
    return cuda::count_wrong(words_.get(), count_, fill, stream_);
  }

  void release() override {
    words_.reset();
    cuda::check(cudaGetLastError(), "to free a buffer");
    if (pool_) cuda::wait_for(stream_);
  }

 private:
  Kind kind_;
  Pool pool_;
  cuda::Stream stream_ = cuda::make_stream();
  std::shared_ptr<std::uint64_t[]> words_;
  std::int64_t count_ = 0;
};

}  // namespace

std::unique_ptr<Api> make_cuda_api(Kind kind) { return std::make_unique<CudaApi>(kind); }

}  // namespace memstrata::buffer_alloc
