#include <algorithm>
#include <vector>

#include "core/cuda/device.hpp"
#include "core/cuda/fill.cuh"
#include "kernels/soak/loads.hpp"

namespace memstrata::soak {
namespace {

using Words = std::shared_ptr<std::uint64_t[]>;

Words allocate_far(std::int64_t count, std::optional<int> peer) {
  if (!peer) return cuda::allocate<std::uint64_t>(cuda::Space::pinned, count);
  return cuda::borrowing(*peer, [&] {
    const cuda::OnDevice there(*peer);
    return cuda::allocate<std::uint64_t>(cuda::Space::device, count);
  });
}

// Passes a block over the link and back, again and again. Each copy takes what the one before it
// delivered, so one check at the end finds an error of any of them.
class Relay {
 public:
  Relay(std::int64_t bytes, std::optional<int> peer)
      : count_(bytes / 8),
        near_{cuda::allocate<std::uint64_t>(cuda::Space::device, count_),
              cuda::allocate<std::uint64_t>(cuda::Space::device, count_)},
        far_(allocate_far(count_, peer)) {}

  void poison(const Fill& fill) const {
    for (const Words& words : {far_, near_[1]})
      cuda::write_fill(words.get(), count_, fill, stream_);
  }

  // The other buffers still hold an earlier fill, so a copy that does nothing is found too.
  void fill(const Fill& fill) const { cuda::write_fill(near_[0].get(), count_, fill, stream_); }

  void enqueue_round_trip(int trip) const {
    copy(far_, near_[trip % 2]);
    copy(near_[1 - trip % 2], far_);
  }

  // An odd number of round trips ends in the buffer that was not filled.
  std::int64_t wrong_words(const Fill& fill) const {
    return cuda::count_wrong(near_[1].get(), count_, fill, stream_);
  }

  const cuda::Stream& stream() const { return stream_; }

  cuda::Event started;
  cuda::Event ended;

 private:
  void copy(const Words& to, const Words& from) const {
    cuda::check(cudaMemcpyAsync(to.get(), from.get(), 8 * count_, cudaMemcpyDefault, stream_.get()),
                "to copy");
  }

  std::int64_t count_;
  cuda::Stream stream_ = cuda::make_stream();
  Words near_[2];
  Words far_;
};

// The relays take turns at each copy engine, so they soon load opposite directions.
class Link {
 public:
  Link(std::int64_t bytes, std::optional<int> peer, std::uint64_t seed)
      : bytes_(bytes), seed_(seed) {
    for (int r = 0; r < link_relays; ++r) relays_.emplace_back(bytes, peer);
    if (peer) {
      cuda::check(cudaDeviceEnablePeerAccess(*peer, 0), "to reach the other GPU");
      peer_access_ = {nullptr, [peer](void*) { cudaDeviceDisablePeerAccess(*peer); }};
    }
    for (int r = 0; r < link_relays; ++r) relays_[r].poison(fill_of(r));
  }

  void start(double seconds) {
    // With more, the driver's queue would fill, and the kernels could not be launched meanwhile.
    constexpr double most_trips = 127;
    trips_ =
        trip_seconds_ > 0 ? static_cast<int>(std::min(seconds / trip_seconds_, most_trips)) : 1;
    trips_ = std::max(trips_ - 1, 0) | 1;
    ++round_;
    for (int r = 0; r < link_relays; ++r) {
      relays_[r].fill(fill_of(r));
      relays_[r].started.record(relays_[r].stream());
    }
    for (int trip = 0; trip < trips_; ++trip) {
      for (const Relay& relay : relays_) relay.enqueue_round_trip(trip);
    }
    for (const Relay& relay : relays_) relay.ended.record(relay.stream());
  }

  Tally finish() {
    Tally tally{2.0 * link_relays * trips_ * static_cast<double>(bytes_)};
    for (const Relay& relay : relays_) {
      tally.seconds = std::max(tally.seconds, relay.ended.seconds_since(relays_[0].started));
    }
    for (int r = 0; r < link_relays; ++r) {
      tally.errors += static_cast<double>(relays_[r].wrong_words(fill_of(r)));
    }
    trip_seconds_ = tally.seconds / trips_;
    return tally;
  }

 private:
  Fill fill_of(int relay) const { return {Random(seed_, round_ * link_relays + relay)}; }

  std::int64_t bytes_;
  std::uint64_t seed_;
  std::vector<Relay> relays_;
  cuda::Buffer peer_access_;
  std::uint64_t round_ = 0;
  int trips_ = 1;
  double trip_seconds_ = 0;
};

}  // namespace

LinkLoad create_link_load(std::int64_t bytes, std::optional<int> peer, std::uint64_t seed) {
  const auto link = std::make_shared<Link>(bytes, peer, seed);
  return {[link](double seconds) { link->start(seconds); }, [link] { return link->finish(); }};
}

}  // namespace memstrata::soak
