// Each point of a grid collects the points within its own radius, in a list that grows as needed.
// A second kernel reads the lists and frees them.

#include <Kokkos_Core.hpp>

#include <cstdio>
#include <memstrata/kokkos_heap.hpp>

struct List {
  int* items;
  int size;
  int capacity;

  // If the heap is full, the item is left out.
  KOKKOS_FUNCTION void push_back(const memstrata::Heap& heap, int item) {
    if (size == capacity) {
      const int longer = capacity > 0 ? 2 * capacity : 4;
      auto* const moved = static_cast<int*>(heap.malloc(longer * sizeof(int)));
      if (moved == nullptr) return;
      for (int n = 0; n < size; ++n) moved[n] = items[n];
      heap.free(items);
      items = moved;
      capacity = longer;
    }
    items[size++] = item;
  }
};

constexpr int side = 256;
constexpr int points = side * side;

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const memstrata::KokkosHeap<> owner(64 << 20);
  const memstrata::Heap heap = owner.get();
  const Kokkos::View<List*> lists("lists", points);

  // The grid is periodic, and the radius is 0 to 3, by the row.
  Kokkos::parallel_for(
      "collect", points, KOKKOS_LAMBDA(int point) {
        const int x = point % side;
        const int y = point / side;
        const int radius = y % 4;
        for (int dy = -radius; dy <= radius; ++dy) {
          for (int dx = -radius; dx <= radius; ++dx) {
            if (dx * dx + dy * dy > radius * radius) continue;
            lists(point).push_back(heap, (y + dy + side) % side * side + (x + dx + side) % side);
          }
        }
      });
  const std::size_t blocks = owner.census().live_blocks;

  // A list's middle item is the point itself.
  int neighbours = 0;
  Kokkos::parallel_reduce(
      "count and free", points,
      KOKKOS_LAMBDA(int point, int& sum) {
        const List list = lists(point);
        if (list.size > 0 && list.items[list.size / 2] == point) sum += list.size - 1;
        heap.free(list.items);
      },
      neighbours);

  std::printf("%s: %d neighbours in %zu blocks, then %zu blocks\n",
              Kokkos::DefaultExecutionSpace::name(), neighbours, blocks,
              owner.census().live_blocks);
  return neighbours == points / 4 * (0 + 4 + 12 + 28) && owner.census().clean() ? 0 : 1;
}
