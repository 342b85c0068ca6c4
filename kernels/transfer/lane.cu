#include "kernels/transfer/lane.cuh"

#include "core/base/sizes.hpp"
#include "core/cuda/device.hpp"
#include "core/machine/host.hpp"

namespace memstrata::transfer {

Lane::Lane(const CopyConfig& transfer, const Route& route, Engine engine)
    : gpu_(route.gpu),
      size_(transfer.size),
      words_(size_ / 8 + 2),
      holds_pages_(transfer.pages_can_migrate()),
      random_(transfer.seed, 8 * route.gpu + static_cast<int>(route.direction)),
      engine_(std::move(engine)) {
  const std::shared_ptr<void> placement = prefer_numa_node(route.numa_node);
  source_ = make_end(route.direction == Direction::h2d ? transfer.memory : Memory::device);
  for (const int peer : route.peers) destinations_.push_back(make_peer_end(peer));
  if (route.peers.empty()) {
    destinations_ = {
        make_end(route.direction == Direction::d2h ? transfer.memory : Memory::device)};
  }
  write(source_, {random_});
  poison();
}

void Lane::poison() const {
  const cuda::OnDevice there(gpu_);
  for (const End& destination : destinations_) write(destination, {random_, 0});
}

void Lane::enqueue(std::int64_t passes) const {
  const cuda::OnDevice there(gpu_);
  for (; passes > 0; --passes) {
    for (const End& destination : destinations_) {
      engine_(destination.words.get(), source_.words.get(), size_, stream_.get());
    }
  }
}

void Lane::wait() const { cuda::wait_for(stream_); }

void Lane::hold_at(cuda::Gate& gate) const {
  const cuda::OnDevice there(gpu_);
  gate.close(stream_);
}

void Lane::enqueue_timed(std::int64_t passes) const {
  const cuda::OnDevice there(gpu_);
  start_.record(stream_);
  enqueue(passes);
  end_.record(stream_);
}

double Lane::timed_seconds() const { return end_.seconds_since(start_); }

std::int64_t Lane::wrong_words() const {
  const cuda::OnDevice there(gpu_);
  const Fill expected{random_, size_};
  std::int64_t wrong = 0;
  for (const auto& [words, on_host, host_fills] : destinations_) {
    wrong += host_fills ? count_wrong(words.get(), words_, expected)
                        : cuda::count_wrong(words.get(), words_, expected, stream_);
  }
  return wrong;
}

std::optional<int> Lane::host_numa_node() const {
  const End& end = source_.on_host ? source_ : destinations_.front();
  return end.on_host ? numa_node_of(end.words.get()) : std::nullopt;
}

Lane::End Lane::make_end(Memory memory) const {
  constexpr cuda::Space spaces[] = {cuda::Space::pinned, cuda::Space::pageable,
                                    cuda::Space::managed, cuda::Space::device};
  const bool on_host = memory != Memory::device;
  cuda::Buffer words = cuda::allocate(spaces[static_cast<int>(memory)], 8 * words_);
  if (on_host && holds_pages_) words = cuda::keep_on_host(words, 8 * words_);
  // The GPU fills a large pinned buffer through the link ten times as fast as one core could.
  const bool gpu_fills = !on_host || (memory == Memory::pinned && size_ >= 16 * mib);
  return {std::static_pointer_cast<std::uint64_t[]>(words), on_host, !gpu_fills};
}

Lane::End Lane::make_peer_end(int peer) const {
  const auto words = cuda::borrowing(peer, [&] {
    const cuda::OnDevice there(peer);
    if (cuda::free_bytes() < 8 * words_) throw Unavailable("its memory is taken");
    return make_end(Memory::device).words;
  });
  cuda::check(cudaDeviceEnablePeerAccess(peer, 0), "to reach the other GPU");
  return {{words.get(),
           [owner = words, gpu = gpu_, peer](std::uint64_t*) mutable {
             owner.reset();
             cuda::release_on(gpu, [peer] { cudaDeviceDisablePeerAccess(peer); });
           }},
          false};
}

void Lane::write(const End& end, const Fill& fill) const {
  if (end.host_fills) return write_fill(end.words.get(), words_, fill);
  cuda::write_fill(end.words.get(), words_, fill, stream_);
  cuda::wait_for(stream_);
}

}  // namespace memstrata::transfer
