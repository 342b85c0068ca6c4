#include "bench/measure/messages.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace memstrata {

// Only the members that are named here travel between processes.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, status, message, seconds, counters, skip_cause, details,
                                   iterations, cpu_seconds)

std::string encode(const nlohmann::json& message) {
  std::string bytes;
  nlohmann::json::to_cbor(message, bytes);
  return bytes;
}

nlohmann::json decode(const std::string& bytes) { return nlohmann::json::from_cbor(bytes); }

// A process that has skipped a case waits for the whole of it.
double answer_timeout(const Options& options) {
  return options.rank_timeout_seconds + 5 * options.timing.min_seconds +
         options.timing.warm_up_seconds;
}

nlohmann::json order_message(const Order& order) {
  const Case& planned = *order.planned;
  nlohmann::json point = nlohmann::json::object();
  for (const Axis& axis : axes_of(*planned.family)) {
    if (!planned.point.has(axis)) continue;
    std::visit([&](const auto& value) { point[std::string(axis.name)] = value; },
               planned.point.at(axis));
  }
  return {{"family", planned.family->name},
          {"name", planned.name},
          {"point", point},
          {"time_share", planned.effort.time_share},
          {"afresh", order.afresh}};
}

Order OrderReader::read(const nlohmann::json& message) {
  const Order order{&current_, message.at("afresh").get<bool>()};
  const auto name = message.at("name").get<std::string>();
  if (name == current_.name) return order;

  const Family& family =
      *std::ranges::find(families_, message.at("family").get<std::string>(), &Family::name);
  const nlohmann::json& values = message.at("point");
  Point point;
  for (const Axis& axis : axes_of(family)) {
    const auto value = values.find(std::string(axis.name));
    if (value == values.end()) continue;
    point.set({axis, value->is_string() ? Value(value->get<std::string>())
                                        : Value(value->get<std::int64_t>())});
  }
  current_ = {.family = &family, .name = name};
  try {
    Case own = plan_case(family, point, options_, setup_);
    own.effort.time_share = message.at("time_share").get<double>();
    if (own.name == name) {
      current_ = std::move(own);
    } else {
      current_.obstacle = "on this rank it would be " + own.name;
    }
  } catch (const std::exception& error) {
    current_.obstacle = error.what();
  }
  return order;
}

nlohmann::json outcome_message(const Outcome& outcome) { return outcome; }

Outcome read_outcome(const nlohmann::json& message) { return message.get<Outcome>(); }

}  // namespace memstrata
