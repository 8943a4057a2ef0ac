// Names are safe (ParseName), so quotes round them are all the escaping there is to do.
#include <absl/strings/str_cat.h>

#include <charconv>

#include "control/fabric/lab_file.h"

namespace weft {
namespace {

using absl::StrAppend;

// The fewest digits that read back as the same double.
std::string Exact(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

void AppendLink(const Topology& lab, const Topology::Link& link, std::string& out) {
  const auto& [a, b] = link.ends;
  const LinkModel& model = link.model;
  StrAppend(&out, "  - {endpoints: [\"", lab.nodes[a.node], ":", a.port, "\", \"",
            lab.nodes[b.node], ":", b.port, "\"]");
  if (model.bits_per_second != 0) StrAppend(&out, ", rate: ", Exact(model.bits_per_second), "bps");
  for (const auto& [key, time] :
       {std::pair("delay", model.delay), std::pair("jitter", model.jitter)}) {
    if (time.count() != 0) StrAppend(&out, ", ", key, ": ", time.count(), "ns");
  }
  for (const auto& [key, share] :
       {std::pair("loss", model.loss), std::pair("corruption", model.corruption),
        std::pair("duplication", model.duplication)}) {
    if (share != 0) StrAppend(&out, ", ", key, ": ", Exact(share));
  }
  out += "}\n";
}

}  // namespace

std::string ToYaml(const Topology& lab) {
  std::string out = absl::StrCat("name: \"", lab.name, "\"\n");
  if (lab.mtu) StrAppend(&out, "mtu: ", *lab.mtu, "\n");
  StrAppend(&out, "switches: {trimming: ", lab.trimming ? "true" : "false",
            ", congestion: ", kCongestionNames[static_cast<size_t>(lab.congestion)],
            ", trimmed_share: ", Exact(lab.trimmed_share));
  if (lab.base_rtt) StrAppend(&out, ", base_rtt: ", lab.base_rtt->count(), "ns");
  StrAppend(&out, "}\nhosts: {paths: ", kPathsNames[static_cast<size_t>(lab.paths)], "}\nnodes:\n");
  for (NodeId node = 0; node < lab.nodes.size(); ++node) {
    StrAppend(&out, "  \"", lab.nodes[node], "\": {kind: ", node < lab.hosts ? "host" : "switch",
              "}\n");
  }
  out += "links:\n";
  for (const Topology::Link& link : lab.links) AppendLink(lab, link, out);
  return out;
}

}  // namespace weft
