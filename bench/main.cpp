#include "bench/modes.hpp"
#include "bench/run/thread_binding.hpp"
#include "kernels/families.hpp"

int main(int argc, char** argv) {
  memstrata::start_with_bound_threads();
  return memstrata::run_program(argc, argv, memstrata::all_families(), memstrata::choose_mode);
}
