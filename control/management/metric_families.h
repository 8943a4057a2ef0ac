#pragma once

#include <prometheus/metric_family.h>

#include <vector>

namespace weft::control {
class FabricStatus;
}

namespace weft::management {

// Groups are only counted: their names and ids would be labels without bound.
std::vector<prometheus::MetricFamily> MetricFamiliesOf(const control::FabricStatus& status);

}  // namespace weft::management
