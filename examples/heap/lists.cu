// Each thread builds a list of its own length. A second kernel frees the nodes.

#include <cstdio>
#include <memstrata/device_heap.cuh>

struct Node {
  Node* next;
};

constexpr int threads = 65536;
__device__ Node* lists[threads];

__global__ void build(memstrata::Heap heap) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  for (unsigned n = 0; n < thread % 8; ++n) {
    auto* node = static_cast<Node*>(heap.malloc(sizeof(Node)));
    if (node == nullptr) return;
    node->next = lists[thread];
    lists[thread] = node;
  }
}

__global__ void tear_down(memstrata::Heap heap) {
  for (Node* node = lists[blockIdx.x * blockDim.x + threadIdx.x]; node != nullptr;) {
    Node* const next = node->next;
    heap.free(node);
    node = next;
  }
}

int main() {
  const memstrata::DeviceHeap heap(64 << 20);
  build<<<threads / 256, 256>>>(heap.get());
  const std::size_t nodes = heap.census().live_blocks;
  tear_down<<<threads / 256, 256>>>(heap.get());
  std::printf("%zu nodes, then %zu\n", nodes, heap.census().live_blocks);
  return nodes == threads / 8 * 28 && heap.census().clean() ? 0 : 1;
}
