// What a lab file says of links: their models, their endpoints, and overrides.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "control/fabric/yaml_tree.h"
#include "proto/topology.h"

namespace weft {

// Finds nodes by name, in any letter case. It borrows the names.
class NodeIndex {
 public:
  explicit NodeIndex(const std::vector<std::string>& names);

  // "node:port", or "node" for an empty port.
  absl::StatusOr<Topology::End> ParseEnd(const std::string& text) const;

 private:
  const std::vector<std::string>& names_;
  absl::flat_hash_map<std::string, NodeId> ids_;
};

// An item of `links` or of `overrides`.
struct LinkEntry {
  static absl::StatusOr<LinkEntry> Of(const YamlField& item, const NodeIndex& nodes);

  // Changes what the entry names, and leaves the rest.
  absl::Status ApplyTo(LinkModel& model) const;

  std::array<Topology::End, 2> ends;
  YamlSection section;
};

absl::StatusOr<LinkModel> ReadLinkDefaults(const YamlField& field);

absl::Status ApplyOverrides(const YamlField& overrides, Topology& lab);

}  // namespace weft
