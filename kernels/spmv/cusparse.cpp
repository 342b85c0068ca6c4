#include <cusparse.h>
#include <dlfcn.h>

#include <array>
#include <string>

#include "core/cuda/check.cuh"
#include "kernels/spmv/workloads.hpp"

// cuSPARSE is loaded when a case needs it. Linking its 160 MB would slow every start of bench, and
// prevent the start on a node that lacks it.
namespace memstrata::spmv {
namespace {

void* open_cusparse() {
  static void* library = nullptr;
  const std::string name = "libcusparse.so." + std::to_string(CUSPARSE_VER_MAJOR);
  if (library == nullptr) library = dlopen(name.c_str(), RTLD_LAZY);
  if (library == nullptr) throw Unavailable(std::string("cuSPARSE cannot be loaded: ") + dlerror());
  return library;
}

template <class Function>
Function* find_function(const char* name) {
  auto* const function = reinterpret_cast<Function*>(dlsym(open_cusparse(), name));
  if (function == nullptr) throw Unavailable(std::string("this cuSPARSE lacks ") + name);
  return function;
}

// Names a function of cuSPARSE without linking to it.
#define MEMSTRATA_CUSPARSE(name) find_function<decltype(name)>(#name)

void require_success(cusparseStatus_t status) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  const std::string cause = MEMSTRATA_CUSPARSE(cusparseGetErrorString)(status);
  if (status == CUSPARSE_STATUS_NOT_SUPPORTED || status == CUSPARSE_STATUS_ALLOC_FAILED) {
    throw Unavailable("cuSPARSE refuses the matrix: " + cause);
  }
  throw std::runtime_error("cuSPARSE failed: " + cause);
}

// Owns what `create` hands out through its first argument.
template <class Object, class Destroy, class... Parameters, class... Arguments>
std::shared_ptr<Object> make_owned(Destroy destroy,
                                   cusparseStatus_t (*create)(Object**, Parameters...),
                                   Arguments... arguments) {
  Object* object = nullptr;
  require_success(create(&object, arguments...));
  return {object, destroy};
}

// Each algorithm gets a descriptor of its own, since preprocessing ties one to its buffer.
std::function<void()> prepare_algorithm(const std::shared_ptr<cusparseContext>& handle,
                                        const CsrPointers& csr, cusparseSpMVAlg_t algorithm) {
  static constexpr std::array floats = {1.0F, 0.0F};
  static constexpr std::array doubles = {1.0, 0.0};
  const void* alpha = csr.is_float ? static_cast<const void*>(&floats[0]) : &doubles[0];
  const void* beta = csr.is_float ? static_cast<const void*>(&floats[1]) : &doubles[1];
  const cudaDataType type = csr.is_float ? CUDA_R_32F : CUDA_R_64F;
  const auto matrix = make_owned(
      MEMSTRATA_CUSPARSE(cusparseDestroySpMat), MEMSTRATA_CUSPARSE(cusparseCreateCsr),
      csr.totals.rows, csr.totals.columns, csr.totals.entries, csr.row_offsets, csr.column_indices,
      csr.values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type);
  const auto dense = [type](std::int64_t size, void* elements) {
    return make_owned(MEMSTRATA_CUSPARSE(cusparseDestroyDnVec),
                      MEMSTRATA_CUSPARSE(cusparseCreateDnVec), size, elements, type);
  };
  // The three steps of a product differ only in their last argument.
  const auto call = [=, x = dense(csr.totals.columns, csr.x), y = dense(csr.totals.rows, csr.y)](
                        auto* step, auto* last) {
    require_success(step(handle.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, alpha, matrix.get(),
                         x.get(), beta, y.get(), type, algorithm, last));
  };
  std::size_t bytes = 0;
  call(MEMSTRATA_CUSPARSE(cusparseSpMV_bufferSize), &bytes);
  void* memory = nullptr;
  cuda::check(cudaMalloc(&memory, bytes), "to allocate cuSPARSE's buffer");
  const std::shared_ptr<void> buffer(memory, cudaFree);
#if CUSPARSE_VERSION >= 12300
  call(MEMSTRATA_CUSPARSE(cusparseSpMV_preprocess), memory);
#endif
  return [=, multiply = MEMSTRATA_CUSPARSE(cusparseSpMV)] { call(multiply, buffer.get()); };
}

}  // namespace

Library load_cusparse() {
  const auto handle =
      make_owned(MEMSTRATA_CUSPARSE(cusparseDestroy), MEMSTRATA_CUSPARSE(cusparseCreate));
  return [handle](const CsrPointers& csr) -> Algorithms {
    require_success(
        MEMSTRATA_CUSPARSE(cusparseSetStream)(handle.get(), static_cast<cudaStream_t>(csr.stream)));
    return {prepare_algorithm(handle, csr, CUSPARSE_SPMV_CSR_ALG1),
            prepare_algorithm(handle, csr, CUSPARSE_SPMV_CSR_ALG2)};
  };
}

#undef MEMSTRATA_CUSPARSE

}  // namespace memstrata::spmv
