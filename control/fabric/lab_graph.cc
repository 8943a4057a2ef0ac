#include "control/fabric/lab_graph.h"

#include <algorithm>
#include <deque>

#include "control/fabric/lab_limits.h"
#include "control/fabric/lab_links.h"
#include "control/fabric/shapes.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

enum class Kind { kHost, kSwitch };
constexpr std::array<const char*, 2> kKindNames = {"host", "switch"};

absl::StatusOr<Kind> KindOf(const YamlField& node) {
  if (const auto name = ParseName(node.key); !name.ok()) {
    return BadLine(node.line, name.status().message());
  }
  WEFT_ASSIGN_OR_RETURN(const YamlSection section, YamlSection::Of(node, {"kind"}));
  WEFT_ASSIGN_OR_RETURN(const YamlField kind, section.Require("kind", "host"));
  return kind.As([](const std::string& text) { return ParseEnum<Kind>(text, "kind", kKindNames); });
}

class GraphReader {
 public:
  absl::Status ReadNodes(const YamlField& nodes) {
    WEFT_ASSIGN_OR_RETURN(const std::vector<YamlField> entries, nodes.Entries());
    std::vector<YamlField> hosts;
    std::vector<YamlField> switches;
    absl::flat_hash_map<std::string, int> lines;
    for (const YamlField& node : entries) {
      WEFT_ASSIGN_OR_RETURN(const Kind kind, KindOf(node));
      if (const auto [first, fresh] = lines.emplace(Plain(node.key), node.line); !fresh) {
        return BadLine(node.line, "the node ", node.key, " is also on line ", first->second,
                       "; rename one");
      }
      (kind == Kind::kHost ? hosts : switches).push_back(node);
    }
    lab_.hosts = hosts.size();
    WEFT_RETURN_IF_ERROR(AddNodes(nodes, hosts, "host", kMostLabHosts));
    return AddNodes(nodes, switches, "switch", kMostLabSwitches);
  }

  absl::Status ReadLinks(const YamlField& links, const LinkModel& defaults) {
    WEFT_ASSIGN_OR_RETURN(const std::vector<YamlField> items, links.Items());
    if (items.size() > kMostLabLinks) {
      return BadLine(links.line, "there are ", items.size(), " links; keep to ", kMostLabLinks);
    }
    const NodeIndex index(lab_.nodes);
    for (const YamlField& item : items) {
      WEFT_ASSIGN_OR_RETURN(const LinkEntry entry, LinkEntry::Of(item, index));
      Topology::Link& link = lab_.links.emplace_back(Topology::Link{entry.ends, defaults});
      WEFT_RETURN_IF_ERROR(entry.ApplyTo(link.model));
      WEFT_RETURN_IF_ERROR(Attach(link.ends[0], link.ends[1].node, item.line));
      WEFT_RETURN_IF_ERROR(Attach(link.ends[1], link.ends[0].node, item.line));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Topology> Finish() && {
    WEFT_RETURN_IF_ERROR(CheckConnected());
    WEFT_RETURN_IF_ERROR(CheckWidth());
    // Last, so that no port takes a name that a later link asks for.
    for (Topology::Link& link : lab_.links) {
      NamePort(link.ends[0], link.ends[1].node);
      NamePort(link.ends[1], link.ends[0].node);
    }
    return std::move(lab_);
  }

 private:
  struct Node {
    int line = 0;
    std::vector<NodeId> neighbours;
    absl::flat_hash_map<std::string, int> port_lines;
    int renamed_ports = 0;
  };

  absl::Status AddNodes(const YamlField& nodes, const std::vector<YamlField>& fields,
                        const char* kind, size_t most) {
    if (fields.empty()) {
      return BadLine(nodes.line, "there is no ", kind, "; add a node with \"kind: ", kind, "\"");
    }
    if (fields.size() > most) {
      return BadLine(fields[most].line, fields.size(), " nodes are of kind ", kind, "; keep to ",
                     most);
    }
    for (const YamlField& field : fields) {
      lab_.nodes.push_back(field.key);
      nodes_.push_back({field.line});
    }
    return absl::OkStatus();
  }

  absl::Status Attach(const Topology::End& end, NodeId far, int line) {
    const std::string& name = lab_.nodes[end.node];
    Node& node = nodes_[end.node];
    if (end.node == far) return BadLine(line, "a link joins ", name, " to itself; change one end");
    if (end.node < lab_.hosts && far < lab_.hosts) {
      return BadLine(line, name, " and ", lab_.nodes[far],
                     " are both hosts; link each to a switch");
    }
    if (end.node < lab_.hosts && !node.neighbours.empty()) {
      return BadLine(line, "the host ", name, " has a link already, to ",
                     lab_.nodes[node.neighbours[0]], "; give a host exactly one");
    }
    node.neighbours.push_back(far);
    if (end.port.empty()) return absl::OkStatus();
    const auto [first, fresh] = node.port_lines.emplace(Plain(end.port), line);
    if (fresh) return absl::OkStatus();
    return BadLine(line, "the port ", name, ":", end.port, " is also used on line ", first->second,
                   "; choose another");
  }

  absl::Status CheckConnected() const {
    std::vector<bool> reached(nodes_.size());
    const NodeId first_switch = lab_.hosts;
    for (std::vector<NodeId> next = {first_switch}; !next.empty();) {
      const NodeId node = next.back();
      next.pop_back();
      if (reached[node]) continue;
      reached[node] = true;
      next.insert(next.end(), nodes_[node].neighbours.begin(), nodes_[node].neighbours.end());
    }
    for (NodeId node = 0; node < nodes_.size(); ++node) {
      if (!nodes_[node].neighbours.empty()) continue;
      return BadLine(nodes_[node].line, lab_.nodes[node], " has no link; add one, or remove it");
    }
    for (NodeId node = first_switch; node < nodes_.size(); ++node) {
      if (reached[node]) continue;
      return BadLine(nodes_[node].line, "no path leads from ", lab_.nodes[first_switch], " to ",
                     lab_.nodes[node], "; add a link between the two parts");
    }
    return absl::OkStatus();
  }

  // A packet leaves its host with a TTL of 64.
  absl::Status CheckWidth() const {
    constexpr int kMostSwitchesOnAPath = 63;
    if (nodes_.size() - lab_.hosts <= kMostSwitchesOnAPath) return absl::OkStatus();
    for (NodeId from = lab_.hosts; from < nodes_.size(); ++from) {
      std::vector<int> switches(nodes_.size());
      switches[from] = 1;
      for (std::deque<NodeId> next = {from}; !next.empty(); next.pop_front()) {
        const NodeId node = next.front();
        if (switches[node] > kMostSwitchesOnAPath) {
          return BadLine(nodes_[node].line, "the path from ", lab_.nodes[from], " to ",
                         lab_.nodes[node], " has over ", kMostSwitchesOnAPath,
                         " switches; add a shorter one");
        }
        for (const NodeId far : nodes_[node].neighbours) {
          if (far < lab_.hosts || switches[far] != 0) continue;
          switches[far] = switches[node] + 1;
          next.push_back(far);
        }
      }
    }
    return absl::OkStatus();
  }

  void NamePort(Topology::End& end, NodeId far) {
    if (!end.port.empty()) return;
    Node& node = nodes_[end.node];
    end.port = end.node < lab_.hosts ? kHostPort : lab_.nodes[far];
    while (!node.port_lines.emplace(Plain(end.port), 0).second) {
      end.port = absl::StrCat("eth", ++node.renamed_ports);
    }
  }

  Topology lab_;
  std::vector<Node> nodes_;
};

}  // namespace

absl::StatusOr<Topology> ReadGraph(const YamlField& nodes, const YamlField& links,
                                   const LinkModel& defaults) {
  GraphReader reader;
  WEFT_RETURN_IF_ERROR(reader.ReadNodes(nodes));
  WEFT_RETURN_IF_ERROR(reader.ReadLinks(links, defaults));
  return std::move(reader).Finish();
}

}  // namespace weft
