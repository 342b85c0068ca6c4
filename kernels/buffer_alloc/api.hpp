#pragma once

#include <cstdint>
#include <memory>

#include "core/base/fill.hpp"
#include "core/family/workload.hpp"

namespace memstrata::buffer_alloc {

// One way to get a buffer of 8-byte words. Each step returns when it is complete.
class Api {
 public:
  Api() = default;
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;
  virtual ~Api() = default;

  virtual void allocate(std::int64_t words) = 0;
  virtual void write(const Fill& fill) = 0;
  virtual std::int64_t wrong_words(const Fill& fill) = 0;
  virtual void release() = 0;
};

enum class Kind { cuda_malloc, pool, managed, pinned, kokkos };

std::unique_ptr<Api> make_cuda_api(Kind kind);
std::unique_ptr<Api> make_kokkos_api();

std::unique_ptr<Workload> make_workload(std::unique_ptr<Api> api, std::int64_t words,
                                        std::uint64_t seed);

}  // namespace memstrata::buffer_alloc
