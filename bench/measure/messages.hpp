#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "bench/measure/outcome.hpp"

// What the processes of a run send each other, whether they are MPI ranks or workers.
namespace memstrata {

// Messages travel as CBOR, which unlike JSON text carries any bytes that a path or an error holds.
std::string encode(const nlohmann::json& message);
nlohmann::json decode(const std::string& bytes);

// Returns how many seconds a process waits for another's answer.
double answer_timeout(const Options& options);

// Asks another process for one repetition of a case.
struct Order {
  const Case* planned = nullptr;
  bool afresh = false;  // The case gets new buffers even if it ran last.
};

nlohmann::json order_message(const Order& order);

// Turns the orders that a process receives into its own cases. The sender has chosen the point, but
// only the receiver can say whether its device and its files allow it.
class OrderReader {
 public:
  OrderReader(const std::vector<Family>& families, const Options& options, const Setup& setup)
      : families_(families), options_(options), setup_(setup) {}

  // The order's case stays valid until the next call.
  Order read(const nlohmann::json& message);

  const std::string& last_name() const { return current_.name; }

 private:
  const std::vector<Family>& families_;
  const Options& options_;
  Setup setup_;
  Case current_{.name = "the start"};
};

nlohmann::json outcome_message(const Outcome& outcome);
Outcome read_outcome(const nlohmann::json& message);

}  // namespace memstrata
