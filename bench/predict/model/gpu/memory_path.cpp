#include "bench/predict/model/gpu/memory_path.hpp"

#include <bit>

namespace memstrata::model::gpu {
namespace {

using Kind = Instruction::Kind;

// No case measures these, so they are assumed. The queues into and out of L1 each hold the work of
// this many cycles.
constexpr double queue_cycles = 64;
// Multiprocessors even out their use of L2 over this many of its latencies, and likewise of DRAM.
constexpr double slack_latencies = 8;

}  // namespace

void Usage::add(const Usage& other, double times) {
  for (const auto part : {&Usage::instructions, &Usage::l1, &Usage::l2_requests, &Usage::l2_data,
                          &Usage::atomics, &Usage::dram, &Usage::l2_bytes, &Usage::dram_bytes}) {
    this->*part += times * other.*part;
  }
}

// No cache of a multiprocessor has more sets, whatever a model's file says.
LineCache::LineCache(std::int64_t lines)
    : sets_(std::clamp<std::int64_t>(lines / ways, 1, 1 << 12)) {}

LineCache::Line& LineCache::touch(std::uint64_t number) {
  const std::uint64_t hash = number * 0x9e3779b97f4a7c15U;
  const auto tag = static_cast<std::uint32_t>(hash >> 16) | 1;
  Set& set = sets_[(hash >> 32) * sets_.size() >> 32];
  auto way = std::ranges::find(set.tags, tag) - set.tags.begin();
  if (way == ways) {
    way = std::ranges::min_element(set.uses) - set.uses.begin();
    set.tags[way] = tag;
    set.lines[way].sectors = 0;
  }
  set.uses[way] = ++now_;
  return set.lines[way];
}

MemoryPath::MemoryPath(std::int64_t l1_bytes, const Surroundings& around, const Rates& rates)
    : cycle(rates.machine.device.line_bytes * rates.levels[0].read.seconds *
            rates.machine.device.units),
      around_(around),
      rates_(rates),
      sector_(rates.granule()),
      l1_(l1_bytes / rates.machine.device.line_bytes),
      streamed_(8 * rates.machine.device.cache_bytes(1) / rates.machine.device.line_bytes),
      requests_{slack_latencies * rates.levels[1].latency},
      data_{requests_.slack},
      dram_{slack_latencies * rates.levels.back().latency} {}

double MemoryPath::has_room() const { return l1_queue_.free - queue_cycles * cycle; }

void MemoryPath::expect_gathers(double share) {
  due_fetches_ += share * around_.fetches;
  // Each half of L2 must get its own copy of what all teams read.
  due_far_hits_ = std::max(due_far_hits_, 0.0) + share * 2 * around_.first_touches;
}

double MemoryPath::serve(const Instruction& instruction, std::span<const LineRequest> requests,
                         double now) {
  const double sent = use_l1(now, instruction.count);
  if (instruction.use != Array::Use::gathered && !requests.empty()) {
    // L2 keeps or loses a stream in stretches, so all lines of an instruction fare alike.
    due_stream_misses_ += around_.stream_misses - (due_stream_misses_ >= 1 ? 1 : 0);
  }
  if (instruction.kind == Kind::add) {
    add(requests, instruction.lane_bytes, sent);
    return now;
  }
  if (instruction.kind == Kind::store) {
    for (const LineRequest& request : requests) store(request, sent);
    return now;
  }
  double arrival = sent + rates_.levels[0].latency;
  for (const LineRequest& request : requests) {
    arrival = std::max(arrival, load(request, instruction.use, sent));
  }
  return arrival;
}

double MemoryPath::use_l1(double now, double cycles) {
  usage.l1 += cycles * cycle;
  return l1_queue_.serve(now, cycles * cycle);
}

// A multiprocessor's own link to L2 takes one request in a cycle. L1 stalls if they back up.
double MemoryPath::send(double now, double device_seconds, double& busy) {
  busy += device_seconds * around_.sharers;
  const double served =
      std::max(link_out_.serve(now, cycle * device_seconds / rates_.gpu.l2_request),
               requests_.serve(now, device_seconds * around_.sharers));
  l1_queue_.free = std::max(l1_queue_.free, served - queue_cycles * cycle);
  return served;
}

// The link brings two sectors in a cycle.
double MemoryPath::receive(double now, int sectors) {
  const double seconds = sectors * sector_ * rates_.levels[1].read.seconds * around_.sharers;
  usage.l2_bytes += sectors * sector_;
  usage.l2_data += seconds;
  return std::max(link_in_.serve(now, sectors * cycle / 2), data_.serve(now, seconds));
}

double MemoryPath::use_dram(double now, double bytes, double byte_seconds) {
  const double seconds = bytes * byte_seconds * around_.sharers;
  usage.dram += seconds;
  usage.dram_bytes += bytes;
  return dram_.serve(now, seconds);
}

// DRAM answers later the busier it has been, long before its queue is full.
double MemoryPath::fetch(double now, double bytes, double byte_seconds) {
  const double unloaded = rates_.levels.back().latency;
  const double loaded = interpolate(rates_.gpu.loaded_latency, usage.dram / (now + unloaded));
  return std::max(use_dram(now, bytes, byte_seconds) + unloaded, now + loaded);
}

// Returns how many bytes DRAM moves for so many pairs of gathered sectors.
double MemoryPath::gathered_bytes(int pairs) {
  if (due_fetches_ <= 0) return 0;
  due_fetches_ -= pairs;
  return pairs * around_.fetch_bytes;
}

// Returns how many pairs of a stream's sectors are read for the first time. L2 still has those
// that L1 has lost since.
int MemoryPath::new_pairs(std::uint64_t line, unsigned sectors) {
  const unsigned pairs = (sectors | sectors >> 1) & 0x55555555;
  std::uint32_t& fetched = streamed_.touch(line).sectors;
  const int count = std::popcount(pairs & ~fetched);
  fetched |= pairs;
  return count;
}

double MemoryPath::load(const LineRequest& request, Array::Use use, double now) {
  LineCache::Line passing;
  LineCache::Line& line = use == Array::Use::past_l1 ? passing : l1_.touch(request.line);
  const unsigned missing = request.sectors & ~line.sectors;
  if (missing == 0) return line.arrival;
  // A line cannot be replaced before it has arrived.
  if (line.sectors == 0 && line.arrival > now) now = l1_queue_.serve(line.arrival, 0);
  line.sectors |= missing;
  // What arrives is written to L1's banks, which takes half of them for a cycle.
  use_l1(0, 0.5);

  const int sectors = std::popcount(missing);
  double bytes = 0;
  double byte_seconds = rates_.levels.back().read.seconds;
  bool is_far = false;
  if (use == Array::Use::gathered) {
    const int pairs = (sectors + 1) / 2;
    bytes = gathered_bytes(pairs);
    byte_seconds = around_.fetch_seconds / around_.fetch_bytes;
    is_far = due_far_hits_ > 0;
    if (is_far) due_far_hits_ -= pairs;
  } else {
    const int pairs = new_pairs(request.line, missing);
    bytes = due_stream_misses_ >= 1 ? 2 * pairs * sector_ : 0;
    is_far = pairs > 0;
  }
  // A fetch from DRAM is a second request within L2.
  const double asked = send(now, (bytes > 0 ? 2 : 1) * rates_.gpu.l2_request, usage.l2_requests);
  double arrival = receive(asked, sectors) +
                   (is_far && around_.spans_l2 ? rates_.gpu.far_latency : rates_.levels[1].latency);
  if (bytes > 0) arrival = std::max(arrival, fetch(asked, bytes, byte_seconds));
  return line.arrival = std::max(line.arrival, arrival);
}

// Each sector that is sent to L2 takes as long as a request.
void MemoryPath::store(const LineRequest& request, double now) {
  const int sectors = std::popcount(request.sectors);
  usage.l2_bytes += sectors * sector_;
  const double served = send(now, (1 + sectors) * rates_.gpu.l2_request, usage.l2_requests);
  use_dram(served, request.bytes * around_.stream_misses, rates_.gpu.mixed_write);
}

// Additions are sent as stores are, and L2 adds half a sector at a time. Those of single lanes are
// quicker among their own kind, as in Random.
void MemoryPath::add(std::span<const LineRequest> requests, int lane_bytes, double now) {
  const GpuRates& gpu = rates_.gpu;
  const auto singles =
      static_cast<double>(std::ranges::count(requests, lane_bytes, &LineRequest::bytes));
  const double single = std::lerp(2 * gpu.l2_request, gpu.l2_addition,
                                  singles / static_cast<double>(requests.size()));
  for (const LineRequest& request : requests) {
    const int sectors = std::popcount(request.sectors);
    usage.l2_bytes += sectors * sector_;
    const double turns = std::max(1.0 + sectors, 2 * request.bytes / sector_);
    const double served =
        send(now, request.bytes == lane_bytes ? single : turns * gpu.l2_request, usage.atomics);
    use_dram(served, gathered_bytes((sectors + 1) / 2),
             around_.fetch_seconds / around_.fetch_bytes);
  }
}

}  // namespace memstrata::model::gpu
