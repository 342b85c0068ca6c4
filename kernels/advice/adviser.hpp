#pragma once

#include "core/family/adviser.hpp"

namespace memstrata::advice {

// Which order and layout a mesh should have, for gather and for scatter.
const Adviser& mesh_adviser();

}  // namespace memstrata::advice
