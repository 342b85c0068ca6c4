#include "kernels/transfer/lane.cuh"

#include "core/cuda_device.hpp"
#include "core/host.hpp"

namespace memstrata::transfer {

Lane::Lane(const Case& transfer, Direction direction, Engine engine)
    : size_(transfer.size),
      words_(size_ / 8 + 2),
      random_(transfer.seed, static_cast<std::uint64_t>(direction)),
      engine_(std::move(engine)),
      from_(make_end(direction == Direction::h2d ? transfer.memory : Memory::device)),
      to_(direction == Direction::peer
              ? make_peer_end(transfer.device.peer.value())
              : make_end(direction == Direction::d2h ? transfer.memory : Memory::device)) {
  write(from_, {random_});
  poison();
}

void Lane::enqueue(std::int64_t copies) const {
  for (; copies > 0; --copies) engine_(to_.words.get(), from_.words.get(), size_, stream_.get());
}

std::int64_t Lane::wrong_words() const {
  const Fill expected{random_, size_};
  return to_.on_host ? count_wrong(to_.words.get(), words_, expected)
                     : cuda::count_wrong(to_.words.get(), words_, expected, stream_);
}

std::optional<int> Lane::host_numa_node() const {
  const End& end = from_.on_host ? from_ : to_;
  return end.on_host ? numa_node_of(end.words.get()) : std::nullopt;
}

Lane::End Lane::make_end(Memory memory) const {
  constexpr cuda::Space spaces[] = {cuda::Space::pinned, cuda::Space::pageable,
                                    cuda::Space::managed, cuda::Space::device};
  const auto words = cuda::allocate<std::uint64_t>(spaces[static_cast<int>(memory)], words_);
  // Else the first copy would move the pages, and no later one would cross the link.
  if (memory == Memory::managed) cuda::keep_on_host(words.get(), 8 * words_);
  return {words, memory != Memory::device};
}

Lane::End Lane::make_peer_end(int peer) const {
  int own = 0;
  cuda::check(cudaGetDevice(&own), "to name the current device");
  cuda::check(cudaDeviceEnablePeerAccess(peer, 0), "to reach the other GPU");
  const cuda::Buffer access(nullptr, [peer](void*) { cudaDeviceDisablePeerAccess(peer); });
  const cuda::Buffer come_back(nullptr, [own](void*) { cudaSetDevice(own); });
  cuda::select_device(peer);
  const auto words = make_end(Memory::device).words;
  // The deleter holds the memory and the access for as long as the end lives.
  return {{words.get(), [words, access](std::uint64_t*) {}}, false};
}

void Lane::write(const End& end, const Fill& fill) const {
  if (end.on_host) return write_fill(end.words.get(), words_, fill);
  cuda::write_fill(end.words.get(), words_, fill, stream_);
  cuda::wait_for(stream_);
}

}  // namespace memstrata::transfer
