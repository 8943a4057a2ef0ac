// How reports say which lab they are about.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tools/lab/lab_options.h"

namespace weft {

// "star of 4 hosts, link shm, MTU 9000, rate 1 Gb/s, loss 0%". Unequal links give ranges.
// With no `link`, the lab is simulated.
std::string DescribeLab(const Topology& lab, std::optional<LinkKind> link);

// The same as the fields of an object. Rate, delay and loss are those of the worst link in each.
nlohmann::ordered_json LabAsJson(const Topology& lab, std::optional<LinkKind> link);

}  // namespace weft
