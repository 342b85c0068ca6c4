#include "bench/families.hpp"
#include "bench/program.hpp"

int main(int argc, char** argv) {
  return memstrata::run_program({argv, argv + argc}, memstrata::all_families());
}
