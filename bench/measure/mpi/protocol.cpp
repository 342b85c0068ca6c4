#include "bench/measure/mpi/protocol.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "bench/measure/messages.hpp"
#include "bench/measure/mpi/merge.hpp"
#include "core/base/log.hpp"
#include "core/family/files.hpp"
#include "core/machine/host_memory.hpp"

namespace memstrata {

// Only the members that are named here travel between ranks.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rank, host, device_name, device_uuid, cpus, sockets, host_cpu,
                                   host_huge_pages, driver_version, facts)

// In the unnamed namespace, these types' to_json would hide memstrata::to_json in a unity build.
namespace messages {

// Rank 0 sends this once, after every rank has introduced itself.
struct JobMessage {
  std::map<std::string, int> ranks_by_shared_gpu;
  std::string leader;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobMessage, ranks_by_shared_gpu, leader)

}  // namespace messages

namespace {

using messages::JobMessage;

Machine share_for(const Machine& machine, const World& world, const JobMessage& job) {
  const auto shared = job.ranks_by_shared_gpu.find(machine.native().device.uuid);
  return share_of(machine, world.local_size(),
                  shared == job.ranks_by_shared_gpu.end() ? 1 : shared->second);
}

std::string introduce(const Machine& machine, const ReadFacts& read_facts) {
  Rank rank = identify_rank(machine);
  rank.facts = read_facts({});
  return encode(rank);
}

// A case that names another GPU says nothing of the link of the rank's own.
void note_link(std::optional<Link>& best, const Case& measured, const Outcome& outcome,
               const std::string& own_uuid) {
  const std::optional<Device>& device = measured.plan.device;
  if (!device || device->uuid == own_uuid) keep_best_link(best, outcome.counters);
}

}  // namespace

Rank identify_rank(const Machine& machine) {
  const Device device = machine.native().device;
  return {.host = benchmark::SystemInfo::Get().name,
          .device_name = device.name,
          .device_uuid = device.uuid,
          .cpus = machine.binding,
          .sockets = machine.sockets,
          .host_cpu = machine.host.name,
          .host_huge_pages = huge_page_policy(),
          .driver_version = machine.driver_version.value_or("")};
}

std::vector<std::optional<std::string>> Leader::collect(const std::string& own) {
  auto answers = world_.collect(own, answer_timeout(options_));
  lost_ = std::count(answers.begin(), answers.end(), std::nullopt) > 0;
  return answers;
}

Machine Leader::collect_ranks(const Machine& own, const ReadFacts& read_facts) {
  std::vector<Rank> rank_list;
  std::map<std::string, int> users;
  for (const auto& answer :
       collect(world_.size() > 1 ? introduce(own, read_facts) : encode(identify_rank(own)))) {
    if (!answer) {
      throw std::runtime_error(fmt::format("rank {} did not start in time", rank_list.size()));
    }
    rank_list.push_back(decode(*answer).get<Rank>());
    ++users[rank_list.back().device_uuid];
  }
  std::erase_if(users, [](const auto& gpu) { return gpu.second == 1 || gpu.first.empty(); });
  const JobMessage job{.ranks_by_shared_gpu = users, .leader = name_rank(rank_list, 0)};
  world_.tell(encode({{"job", job}}));
  std::cerr << sharing_warnings(rank_list);
  rank_list_ = std::make_shared<const std::vector<Rank>>(std::move(rank_list));
  return share_for(own, world_, job);
}

std::vector<Rank> Leader::update_ranks(const ReadFacts& read_facts) {
  std::vector<Rank> ranks = *rank_list_;
  ranks.front().facts = read_facts(loaded_link_);
  if (lost_) return ranks;
  world_.tell(encode({{"facts", true}}));
  const auto answers = collect(ranks.front().facts);
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    // A driver that hangs at the last question must not let its node pass.
    if (!answers[rank]) {
      throw std::runtime_error(name_rank(ranks, rank) + " did not describe its GPU in time");
    }
    ranks[rank].facts = *answers[rank];
  }
  return ranks;
}

void Leader::announce(const Case& next, bool afresh) const {
  world_.tell(encode({{"case", order_message({&next, afresh})}}));
}

std::int64_t Leader::agree(std::int64_t own, std::int64_t settled) {
  answers_ = collect(std::to_string(own));
  std::int64_t fewest = 0;
  for (const auto& answer : answers_) {
    const std::int64_t wish = answer ? std::stoll(*answer) : 0;
    if (wish > 0 && (fewest == 0 || wish < fewest)) fewest = wish;
  }
  const std::int64_t iterations = settled > 0 ? settled : std::max<std::int64_t>(fewest, 1);
  if (!lost_) world_.tell(encode({{"iterations", iterations}}));
  return iterations;
}

Outcome Leader::merge(const Case& measured, const Outcome& own) {
  if (world_.size() == 1) return own;
  note_link(loaded_link_, measured, own, rank_list_->front().device_uuid);
  const bool ran = !lost_;
  if (ran) answers_ = collect(encode(outcome_message(own)));
  std::vector<Outcome> outcomes;
  for (const auto& answer : answers_) {
    if (!answer) {
      outcomes.push_back({Status::silent, "no answer in time; see --rank-timeout"});
    } else if (!ran) {
      outcomes.push_back({Status::skipped, "another rank was silent"});
    } else {
      outcomes.push_back(read_outcome(decode(*answer)));
    }
  }
  return merge_ranks(outcomes, measured.family->figure.counter, options_.tolerance, rank_list_);
}

void Leader::end_job(int exit_code) {
  // Their first messages must not be left unread.
  if (!rank_list_ && !lost_) collect("");
  if (lost_) world_.abort(exit_code);
  world_.tell(encode({{"exit", true}}));
}

int follow(const World& world, const Options& options, const std::vector<Family>& families,
           const Follower& own) {
  std::string leader = "rank 0";
  Machine machine;
  Files files;
  OrderReader orders(families, options, {machine, options.seed, files});
  // This waits longer than rank 0 does, so that rank 0 is the first to name a silent rank.
  const auto listen = [&] {
    if (const auto message = world.listen(2 * answer_timeout(options))) return decode(*message);
    std::cerr << fmt::format("bench: {} is silent since {}; see --rank-timeout\n", leader,
                             orders.last_name());
    world.abort(exit_code::failed);
  };
  std::optional<Link> loaded_link;
  world.answer(introduce(own.machine, own.read_facts));
  for (;;) {
    const nlohmann::json message = listen();
    // Rank 0 alone carries the exit code: a launcher might kill it for another's.
    if (message.contains("exit")) return exit_code::passed;
    if (message.contains("facts")) {
      world.answer(own.read_facts(loaded_link));
      continue;
    }
    if (message.contains("job")) {
      const auto job = message.at("job").get<JobMessage>();
      machine = share_for(own.machine, world, job);
      leader = job.leader;
      continue;
    }
    const auto [planned, afresh] = orders.read(message.at("case"));
    CaseRunner* const runner = own.runner;
    world.answer(std::to_string(runner != nullptr ? runner->prepare(*planned, afresh) : 0));
    const auto iterations = listen().at("iterations").get<std::int64_t>();
    Outcome outcome = own.why_not;
    if (runner != nullptr) {
      runner->time(iterations);
      outcome = runner->finish([](const std::string&) {});
    }
    note_link(loaded_link, *planned, outcome, machine.native().device.uuid);
    world.answer(encode(outcome_message(outcome)));
  }
}

}  // namespace memstrata
