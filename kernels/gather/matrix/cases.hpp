#pragma once

#include <vector>

#include "core/family/family.hpp"

// The family's functions for the points that have a matrix.
namespace memstrata::gather::matrix {

std::vector<Axis> axes();
std::vector<Column> columns();

// U and F are resolved already.
void resolve(Point& point, const Machine& machine);

Footprint footprint(const Point& point);
std::unique_ptr<Workload> create(const Point& point, const Machine& machine, std::uint64_t seed);

}  // namespace memstrata::gather::matrix
