// The fabric's status, as the YANG modules that we serve describe it.
#pragma once

#include <array>
#include <bitset>

#include "control/management/data_tree.h"

namespace weft::control {
class FabricStatus;
}

namespace weft::management {

struct Model {
  const char* module;
  const char* organization;
  const char* version;
  const char* container;  // Its one node at the top.
};

inline constexpr std::array<Model, 3> kModels = {{
    {"openconfig-interfaces", "OpenConfig working group", "3.8.1", "interfaces"},
    {"openconfig-qos", "OpenConfig working group", "2.2.0", "qos"},
    {"weft", "Weft", "2027-01-02", "weft"},
}};
using ModelSet = std::bitset<kModels.size()>;

// The index of the model whose container `top` leads to.
size_t ModelOf(const Step& top);

Node TreeOf(const control::FabricStatus& status, ModelSet models);

// A tree with one of everything, which says what paths there can be.
const Node& Schema();

// Each removes the other kinds of data. Operational data is state that is no copy of configuration.
void KeepConfig(Node& node);
void KeepState(Node& node);
void KeepOperational(Node& node);

}  // namespace weft::management
