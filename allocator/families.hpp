#pragma once

#include "core/family/family.hpp"

namespace memstrata::alloc {

Family alloc_family();
Family churn_family();
Family fill_family();
Family service_family();

}  // namespace memstrata::alloc
