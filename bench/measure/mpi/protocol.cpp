#include "bench/measure/mpi/protocol.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "bench/cli/exit_code.hpp"
#include "bench/measure/mpi/merge.hpp"
#include "bench/plan/plan.hpp"
#include "bench/results/context.hpp"

namespace memstrata {
namespace {

// Unlike JSON's text, it carries any bytes that a path or a message may hold.
std::string pack(const Json& value) {
  std::string bytes;
  Json::to_cbor(value, bytes);
  return bytes;
}

Json unpack(const std::string& bytes) { return Json::from_cbor(bytes); }

Machine share_for(const Machine& machine, const World& world, const Json& greeting) {
  const std::map<std::string, int> users = greeting.at("users");
  const auto shared = users.find(machine.native().device.uuid);
  return share_of(machine, world.local_size(), shared == users.end() ? 1 : shared->second);
}

std::string pack_rank(const Machine& machine) {
  const Rank rank = identify_rank(machine.native().device);
  return pack(Json::array({rank.host, rank.device_name, rank.device_uuid}));
}

std::string pack_outcome(const Outcome& outcome) {
  return pack(Json::array({outcome.status, outcome.message, outcome.seconds, outcome.counters}));
}

// A rank that has skipped a case waits for the whole of it.
double patience(const Options& options) {
  return options.rank_timeout_seconds + 5 * options.effort.min_seconds +
         options.effort.warm_up_seconds;
}

// The leader's case, as this rank's machine would have it.
Case adopt(const Json& order, const std::vector<Family>& families, Options options,
           const Machine& machine) {
  Selection selection;
  for (const Family& family : families) {
    if (family.name == order.at("family").get<std::string>()) selection.family = &family;
  }
  for (const auto& [axis, value] : order.at("point").items()) {
    selection.choices[axis] = {value.is_string() ? Value(value.get<std::string>())
                                                 : Value(value.get<std::int64_t>())};
  }
  options.suite.reset();
  options.filter.clear();
  Case adopted{.family = selection.family, .name = order.at("name")};
  try {
    for (const Case& one : plan_cases({selection}, families, options, machine)) {
      if (one.name == adopted.name) return one;
      adopted.obstacle = "on this rank it would be " + one.name;
    }
  } catch (const std::exception& error) {
    adopted.obstacle = error.what();
  }
  return adopted;
}

}  // namespace

std::vector<std::optional<std::string>> Leader::collect(const std::string& own) {
  auto answers = world_.collect(own, patience(options_));
  lost_ = std::count(answers.begin(), answers.end(), std::nullopt) > 0;
  return answers;
}

Machine Leader::call_roll(const Machine& own) {
  std::vector<Rank> roster;
  std::map<std::string, int> users;
  for (const auto& answer : collect(pack_rank(own))) {
    if (!answer) {
      throw std::runtime_error(fmt::format("rank {} did not start in time", roster.size()));
    }
    const Json fields = unpack(*answer);
    roster.push_back({fields.at(0), fields.at(1), fields.at(2)});
    ++users[roster.back().device_uuid];
  }
  std::erase_if(users, [](const auto& gpu) { return gpu.second == 1 || gpu.first.empty(); });
  const Json greeting = {{"users", users}, {"leader", name_rank(roster, 0)}};
  world_.tell(pack(greeting));
  std::cerr << sharing_warnings(roster);
  roster_ = std::make_shared<const std::vector<Rank>>(std::move(roster));
  return share_for(own, world_, greeting);
}

void Leader::announce(const Case& next) const {
  Json point = Json::object();
  for (const Axis& axis : next.family->axes) {
    if (!next.point.has(axis.name)) continue;
    std::visit([&](const auto& value) { point[axis.name] = value; }, next.point.at(axis.name));
  }
  world_.tell(pack({{"family", next.family->name}, {"name", next.name}, {"point", point}}));
}

std::int64_t Leader::agree(std::int64_t own, std::int64_t settled) {
  answers_ = collect(std::to_string(own));
  std::int64_t fewest = 0;
  for (const auto& answer : answers_) {
    const std::int64_t wish = answer ? std::stoll(*answer) : 0;
    if (wish > 0 && (fewest == 0 || wish < fewest)) fewest = wish;
  }
  const std::int64_t iterations = settled > 0 ? settled : std::max<std::int64_t>(fewest, 1);
  if (!lost_) world_.tell(pack(iterations));
  return iterations;
}

Outcome Leader::merge(const Case& one, const Outcome& own) {
  if (world_.size() == 1) return own;
  const bool ran = !lost_;
  if (ran) answers_ = collect(pack_outcome(own));
  std::vector<Outcome> outcomes;
  for (const auto& answer : answers_) {
    if (!answer) {
      outcomes.push_back({Status::silent, "no answer in time; see --rank-timeout"});
    } else if (!ran) {
      outcomes.push_back({Status::skipped, "another rank was silent"});
    } else {
      const Json fields = unpack(*answer);
      outcomes.push_back({fields.at(0), fields.at(1), fields.at(2), fields.at(3)});
    }
  }
  return merge_ranks(outcomes, one.family->figure, options_.tolerance, roster_);
}

void Leader::dismiss(int exit_code) {
  // Their first messages must not be left unread.
  if (!roster_ && !lost_) collect("");
  if (lost_) world_.abort(exit_code);
  world_.tell(pack({{"exit", true}}));
}

int follow(const World& world, const Options& options, const std::vector<Family>& families,
           const Follower& own) {
  std::string leader = "rank 0";
  std::string last_case = "the start";
  Machine machine;
  // Longer than rank 0 waits, so that it is the one to name a silent rank.
  const auto listen = [&] {
    if (const auto message = world.listen(2 * patience(options))) return unpack(*message);
    std::cerr << fmt::format("bench: {} is silent since {}; see --rank-timeout\n", leader,
                             last_case);
    world.abort(exit_code::failed);
  };
  world.answer(pack_rank(own.machine));
  for (;;) {
    const Json order = listen();
    // Rank 0 alone carries the exit code: a launcher might kill it for another's.
    if (order.contains("exit")) return exit_code::passed;
    if (order.contains("users")) {
      machine = share_for(own.machine, world, order);
      leader = order.at("leader");
      continue;
    }
    last_case = order.at("name");
    Performer* const performer = own.performer;
    world.answer(std::to_string(
        performer != nullptr ? performer->prepare(adopt(order, families, options, machine)) : 0));
    const std::int64_t iterations = listen();
    Outcome outcome{Status::failed, own.why_not};
    if (performer != nullptr) {
      performer->time(iterations);
      outcome = performer->conclude([](const std::string&) {});
    }
    world.answer(pack_outcome(outcome));
  }
}

}  // namespace memstrata
