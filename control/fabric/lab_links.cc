#include "control/fabric/lab_links.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "control/fabric/lab_limits.h"
#include "control/fabric/quantities.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

using End = Topology::End;

std::vector<std::string> ModelKeysAnd(std::vector<std::string> keys) {
  keys.insert(keys.end(), {"rate", "delay", "jitter", "loss", "corruption", "duplication"});
  return keys;
}

absl::Status ReadModel(const YamlSection& section, LinkModel& model) {
  WEFT_RETURN_IF_ERROR(section.Read("rate", ParseRate, model.bits_per_second));
  WEFT_RETURN_IF_ERROR(section.Read("delay", ParseDelay, model.delay));
  WEFT_RETURN_IF_ERROR(section.Read("jitter", ParseDelay, model.jitter));
  WEFT_RETURN_IF_ERROR(section.Read("loss", ParseShare, model.loss));
  WEFT_RETURN_IF_ERROR(section.Read("corruption", ParseShare, model.corruption));
  return section.Read("duplication", ParseShare, model.duplication);
}

// Finds links by their ends. An end with no port stands for every port of its node.
class LinkIndex {
 public:
  explicit LinkIndex(const Topology& lab) {
    for (size_t link = 0; link < lab.links.size(); ++link) {
      const auto& [a, b] = lab.links[link].ends;
      for (const End& near : {a, End{a.node}}) {
        for (const End& far : {b, End{b.node}}) links_[KeyOf(near, far)].push_back(link);
      }
    }
  }

  std::span<const size_t> Between(const End& a, const End& b) const {
    const auto found = links_.find(KeyOf(a, b));
    return found == links_.end() ? std::span<const size_t>() : found->second;
  }

 private:
  static std::string KeyOf(const End& a, const End& b) {
    if (a.node > b.node) return KeyOf(b, a);
    return Plain(absl::StrCat(a.node, ":", a.port, " ", b.node, ":", b.port));
  }

  absl::flat_hash_map<std::string, std::vector<size_t>> links_;
};

std::string NameOf(const Topology& lab, const End& end) {
  return lab.nodes[end.node] + (end.port.empty() ? "" : ":" + end.port);
}

}  // namespace

NodeIndex::NodeIndex(const std::vector<std::string>& names) : names_(names) {
  for (NodeId node = 0; node < names.size(); ++node) ids_[Plain(names[node])] = node;
}

absl::StatusOr<End> NodeIndex::ParseEnd(const std::string& text) const {
  const size_t colon = text.find(':');
  const std::string node = text.substr(0, colon);
  const auto found = ids_.find(Plain(node));
  if (found == ids_.end()) {
    return BadInput("there is no node ", Quoted(node), "; ", Suggest(node, names_));
  }
  if (colon == std::string::npos) return End{found->second};
  WEFT_ASSIGN_OR_RETURN(std::string port,
                        ParseName(std::string(absl::StripAsciiWhitespace(text.substr(colon + 1)))));
  return End{found->second, std::move(port)};
}

absl::StatusOr<LinkEntry> LinkEntry::Of(const YamlField& item, const NodeIndex& nodes) {
  LinkEntry entry;
  WEFT_ASSIGN_OR_RETURN(entry.section, YamlSection::Of({"a link", item.line, item.value},
                                                       ModelKeysAnd({"endpoints"})));
  WEFT_ASSIGN_OR_RETURN(const YamlField endpoints,
                        entry.section.Require("endpoints", "[leaf0, spine0]"));
  WEFT_ASSIGN_OR_RETURN(const std::vector<YamlField> ends, endpoints.Items());
  if (ends.size() != entry.ends.size()) {
    return BadLine(endpoints.line, "endpoints lists ", ends.size(), "; a link has two");
  }
  for (size_t side = 0; side < ends.size(); ++side) {
    WEFT_ASSIGN_OR_RETURN(entry.ends[side], ends[side].As([&](const std::string& text) {
      return nodes.ParseEnd(text);
    }));
  }
  return entry;
}

absl::Status LinkEntry::ApplyTo(LinkModel& model) const { return ReadModel(section, model); }

absl::StatusOr<LinkModel> ReadLinkDefaults(const YamlField& field) {
  WEFT_ASSIGN_OR_RETURN(const YamlSection section, YamlSection::Of(field, ModelKeysAnd({})));
  LinkModel model;
  WEFT_RETURN_IF_ERROR(ReadModel(section, model));
  return model;
}

absl::Status ApplyOverrides(const YamlField& overrides, Topology& lab) {
  WEFT_ASSIGN_OR_RETURN(const std::vector<YamlField> items, overrides.Items());
  const NodeIndex nodes(lab.nodes);
  const LinkIndex links(lab);
  std::vector<int> overridden_on(lab.links.size());
  for (const YamlField& item : items) {
    WEFT_ASSIGN_OR_RETURN(const LinkEntry entry, LinkEntry::Of(item, nodes));
    const auto& [a, b] = entry.ends;
    const std::span<const size_t> chosen = links.Between(a, b);
    if (chosen.empty()) {
      return BadLine(item.line, "no link joins ", NameOf(lab, a), " and ", NameOf(lab, b),
                     "; name the two ends of one");
    }
    for (const size_t link : chosen) {
      if (const int earlier = std::exchange(overridden_on[link], item.line); earlier != 0) {
        return BadLine(item.line, "line ", earlier, " overrides this link too; merge the two");
      }
      WEFT_RETURN_IF_ERROR(entry.ApplyTo(lab.links[link].model));
    }
  }
  return absl::OkStatus();
}

}  // namespace weft
