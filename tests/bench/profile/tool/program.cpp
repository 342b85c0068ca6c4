// A Kokkos program to profile. Its first argument names what it does.

#include <sys/wait.h>
#include <unistd.h>

#include <Kokkos_Core.hpp>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

using Array = Kokkos::View<double*>;
using HostRange = Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>;

void add_arrays(const std::string& label, const Array& sum, const Array& term, std::size_t size) {
  Kokkos::parallel_for(
      label, size, KOKKOS_LAMBDA(std::size_t i) { sum(i) += term(i); });
}

double sum_of(const Array& values) {
  double sum = 0;
  Kokkos::parallel_reduce(
      "sum", values.size(), KOKKOS_LAMBDA(std::size_t i, double& part) { part += values(i); }, sum);
  return sum;
}

void solve(std::size_t size) {
  const Array field("field", size);
  const Array source("source", size);
  const Array saved("saved", size);
  const Kokkos::View<double*, Kokkos::HostSpace> input("input", size);
  Kokkos::parallel_for("read", HostRange(0, size), [=](std::size_t i) { input(i) = 1; });
  Kokkos::deep_copy(field, 2.0);
  Kokkos::Profiling::pushRegion("solve");
  for (int step = 0; step < 10; ++step) {
    Kokkos::deep_copy(source, input);
    Kokkos::Profiling::markEvent("memstrata: bytes=" + std::to_string(24 * size));
    add_arrays("step", field, source, size);
    Kokkos::deep_copy(saved, field);
  }
  Kokkos::Profiling::popRegion();
  std::printf("%.0f\n", sum_of(saved) / static_cast<double>(size));
}

// One label has launches of two sizes, and the other reads one value of every 128 bytes.
void stream(std::size_t size) {
  const Array field("field", size);
  const Array source("source", size);
  for (int step = 0; step < 200; ++step) {
    add_arrays("two sizes", field, source, step % 2 == 0 ? size : size / 4);
    Kokkos::parallel_for(
        "strided", size / 16, KOKKOS_LAMBDA(std::size_t i) { field(i) = source(16 * i); });
    Kokkos::fence();
  }
}

#ifdef KOKKOS_ENABLE_CUDA

__global__ void outside_kokkos(double* values) {
  values[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

// Launches a kernel of its own 3 times directly and 5 times in a graph, and prints the result.
void use_cuda() {
  const Array field("field", 1 << 20);
  const cudaStream_t stream = Kokkos::Cuda().cuda_stream();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  Kokkos::Profiling::pushRegion("library");
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  outside_kokkos<<<4096, 256, 0, stream>>>(field.data());
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&runnable, graph);
  for (int step = 0; step < 3; ++step) outside_kokkos<<<4096, 256, 0, stream>>>(field.data());
  for (int step = 0; step < 5; ++step) cudaGraphLaunch(runnable, stream);
  Kokkos::Profiling::popRegion();
  std::printf("%.0f\n", sum_of(field) / (1 << 20));
}

#endif

void mark_region(const char* label) {
  Kokkos::Profiling::pushRegion(label);
  Kokkos::Profiling::popRegion();
}

void mark_regions_in_threads() {
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      for (int step = 0; step < 2000; ++step) mark_region(std::to_string(step % 500).c_str());
    });
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string task = argv[1];
  const Kokkos::ScopeGuard kokkos(argc, argv);
  if (task == "stream") {
    stream(std::size_t{1} << 27U);
    return 0;
  }
#ifdef KOKKOS_ENABLE_CUDA
  if (task == "cuda") {
    use_cuda();
    return 0;
  }
#endif
  solve(100'000);
  std::fflush(stdout);
  if (task == "kill") std::raise(SIGKILL);
  if (task == "exit") std::exit(5);
  if (task == "threads") mark_regions_in_threads();
  if (task == "fork") {
    if (fork() == 0) {
      mark_region("child");
      _exit(0);
    }
    wait(nullptr);
    mark_region("parent");
  }
  return 7;
}
