#include "control/fabric/shapes.h"

#include <absl/strings/str_cat.h>

namespace weft {
namespace {

// Returns the first of them.
NodeId AddNodes(Topology& lab, const char* prefix, NodeId count) {
  const auto first = static_cast<NodeId>(lab.nodes.size());
  for (NodeId i = 0; i < count; ++i) lab.nodes.push_back(absl::StrCat(prefix, i));
  return first;
}

void Connect(Topology& lab, NodeId lower, NodeId upper, const LinkModel& model) {
  const Topology::End up{lower, lower < lab.hosts ? kHostPort : lab.nodes[upper]};
  const Topology::End down{upper, lab.nodes[lower]};
  lab.links.push_back({{up, down}, model});
}

}  // namespace

Topology Star(NodeId hosts, const LinkModel& model) {
  Topology lab{.name = "star", .hosts = hosts};
  AddNodes(lab, "host", hosts);
  const NodeId centre = AddNodes(lab, "switch", 1);
  for (NodeId host = 0; host < hosts; ++host) Connect(lab, host, centre, model);
  return lab;
}

Topology Clos(NodeId leaves, NodeId spines, NodeId hosts_per_leaf, const LinkModel& model) {
  Topology lab{.name = "clos", .hosts = leaves * hosts_per_leaf};
  AddNodes(lab, "host", lab.hosts);
  const NodeId first_leaf = AddNodes(lab, "leaf", leaves);
  const NodeId first_spine = AddNodes(lab, "spine", spines);
  for (NodeId host = 0; host < lab.hosts; ++host) {
    Connect(lab, host, first_leaf + host / hosts_per_leaf, model);
  }
  for (NodeId leaf = 0; leaf < leaves; ++leaf) {
    for (NodeId spine = 0; spine < spines; ++spine) {
      Connect(lab, first_leaf + leaf, first_spine + spine, model);
    }
  }
  return lab;
}

}  // namespace weft
