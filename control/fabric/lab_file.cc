#include "control/fabric/lab_file.h"

#include <absl/strings/numbers.h>

#include "control/fabric/lab_graph.h"
#include "control/fabric/lab_limits.h"
#include "control/fabric/lab_links.h"
#include "control/fabric/lab_shape.h"
#include "control/fabric/quantities.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

absl::StatusOr<bool> ParseFlag(const std::string& text) {
  const std::string plain = Plain(text);
  bool flag = plain == "on";
  if (flag || plain == "off" || absl::SimpleAtob(plain, &flag)) return flag;
  return BadInput(Quoted(text), " is neither true nor false; write one of them");
}

absl::StatusOr<uint64_t> ParseMtu(const std::string& text) {
  return ParseWhole(text, kSmallestMtu, kLargestMtu);
}

absl::StatusOr<std::chrono::nanoseconds> ParseRoundTrip(const std::string& text) {
  WEFT_ASSIGN_OR_RETURN(const std::chrono::nanoseconds time, ParseDelay(text));
  if (time.count() > 0) return time;
  return BadInput("a round trip takes time; write one such as 12us, or leave it out");
}

absl::StatusOr<double> ParseTrimmedShare(const std::string& text) {
  WEFT_ASSIGN_OR_RETURN(const double share, ParseShare(text));
  if (share > 0) return share;
  return BadInput("with none, trimmed packets would starve; write a share such as 75%");
}

// The keys that make the graph. Each may stand at the top or, as in containerlab, under `topology`.
struct GraphFields {
  std::optional<YamlField> nodes;
  std::optional<YamlField> links;
  std::optional<YamlField> defaults;

  absl::Status TakeFrom(const YamlSection& section) {
    const YamlField* either = section.Find("links");
    const bool is_list = either != nullptr && either->value->kind == YamlValue::kList;
    WEFT_RETURN_IF_ERROR(Take(section.Find("nodes"), nodes));
    WEFT_RETURN_IF_ERROR(Take(section.Find("link_defaults"), defaults));
    if (either != nullptr && either->value->kind == YamlValue::kNull) return absl::OkStatus();
    return Take(either, is_list ? links : defaults);
  }

  static absl::Status Take(const YamlField* field, std::optional<YamlField>& place) {
    if (field == nullptr) return absl::OkStatus();
    if (place) {
      return BadLine(field->line, field->key, " repeats the ", place->key, " of line ", place->line,
                     "; merge the two");
    }
    place = *field;
    return absl::OkStatus();
  }
};

absl::StatusOr<Topology> ReadNodesAndLinks(const YamlSection& top) {
  GraphFields graph;
  WEFT_RETURN_IF_ERROR(graph.TakeFrom(top));
  if (const YamlField* topology = top.Find("topology")) {
    WEFT_ASSIGN_OR_RETURN(const YamlSection inner,
                          YamlSection::Of(*topology, {"nodes", "links", "link_defaults"}));
    WEFT_RETURN_IF_ERROR(graph.TakeFrom(inner));
  }
  LinkModel defaults;
  if (graph.defaults) {
    WEFT_ASSIGN_OR_RETURN(defaults, ReadLinkDefaults(*graph.defaults));
  }
  if (const YamlField* fabric = top.Find("fabric")) {
    if (graph.nodes) return BadLine(graph.nodes->line, "fabric makes the nodes; keep only one");
    if (graph.links) {
      return BadLine(graph.links->line, "fabric makes the links; make links a map of defaults, ",
                     "and list single links under overrides");
    }
    return ReadShape(*fabric, defaults);
  }
  if (!graph.nodes) {
    return BadLine(1, "the lab has neither fabric nor nodes; add a line such as ",
                   "\"fabric: {shape: star, hosts: 4}\"");
  }
  if (!graph.links) {
    return BadLine(graph.nodes->line, "nodes need a list of links; add one such as ",
                   "\"links: [{endpoints: [host0, switch0]}]\"");
  }
  return ReadGraph(*graph.nodes, *graph.links, defaults);
}

absl::Status ReadSwitches(const YamlField& field, Topology& lab) {
  WEFT_ASSIGN_OR_RETURN(
      const YamlSection section,
      YamlSection::Of(field, {"trimming", "congestion", "trimmed_share", "base_rtt"}));
  WEFT_RETURN_IF_ERROR(section.Read("trimming", ParseFlag, lab.trimming));
  WEFT_RETURN_IF_ERROR(section.Read("congestion", ParseCongestion, lab.congestion));
  WEFT_RETURN_IF_ERROR(section.Read("trimmed_share", ParseTrimmedShare, lab.trimmed_share));
  return section.Read("base_rtt", ParseRoundTrip, lab.base_rtt);
}

absl::Status ReadHosts(const YamlField& field, Topology& lab) {
  WEFT_ASSIGN_OR_RETURN(const YamlSection section, YamlSection::Of(field, {"paths"}));
  return section.Read("paths", ParsePaths, lab.paths);
}

absl::StatusOr<Topology> Parse(const std::string& text, const std::string& default_name) {
  if (text.size() > kMostLabFileBytes) {
    return BadLine(1, "the file is over ", kMostLabFileBytes >> 20, " MiB; check that it is a lab");
  }
  WEFT_ASSIGN_OR_RETURN(const YamlValue::Pointer root, ParseYaml(text));
  WEFT_ASSIGN_OR_RETURN(
      const YamlSection top,
      YamlSection::Of({"the lab file", root->line, root.get()},
                      {"name", "fabric", "topology", "nodes", "links", "link_defaults", "overrides",
                       "switches", "hosts", "mtu"}));
  WEFT_ASSIGN_OR_RETURN(Topology lab, ReadNodesAndLinks(top));
  lab.name = default_name;
  WEFT_RETURN_IF_ERROR(top.Read("name", ParseName, lab.name));
  WEFT_RETURN_IF_ERROR(top.Read("mtu", ParseMtu, lab.mtu));
  for (const auto& [key, read] :
       {std::pair("overrides", &ApplyOverrides), std::pair("switches", &ReadSwitches),
        std::pair("hosts", &ReadHosts)}) {
    if (const YamlField* field = top.Find(key)) WEFT_RETURN_IF_ERROR(read(*field, lab));
  }
  return lab;
}

}  // namespace

absl::StatusOr<Topology> ParseLab(const std::string& text, const std::string& file_name) {
  absl::StatusOr<Topology> lab = Parse(text, NameLike(std::filesystem::path(file_name).stem()));
  if (!lab.ok()) return InFile(file_name, lab.status());
  return lab;
}

absl::StatusOr<Topology> ReadLab(const std::filesystem::path& path) {
  WEFT_ASSIGN_OR_RETURN(const std::string text, ReadUpTo(path, kMostLabFileBytes));
  return ParseLab(text, path);
}

}  // namespace weft
