// The World of a build without MPI.

#include <cstdlib>
#include <utility>

#include "bench/measure/mpi/world.hpp"
#include "core/base/errors.hpp"

namespace memstrata {

World::World() {
  if (launched_processes() > 1) {
    throw UsageError("several processes were launched, but this program was built without MPI");
  }
}

World::~World() = default;

void World::tell(const std::string& /*message*/) const {}

std::vector<std::optional<std::string>> World::collect(std::string own, double /*timeout*/) const {
  return {std::move(own)};
}

std::optional<std::string> World::listen(double /*timeout_seconds*/) const { return {}; }
void World::answer(const std::string& /*message*/) const {}
void World::abort(int exit_code) const { std::_Exit(exit_code); }

bool is_mpi_job() { return false; }

}  // namespace memstrata
