#include "control/fabric/lab_shape.h"

#include "control/fabric/lab_limits.h"
#include "control/fabric/shapes.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

enum class Shape { kStar, kClos };
constexpr std::array<const char*, 2> kShapeNames = {"star", "clos"};

absl::StatusOr<Shape> ParseShape(const std::string& text) {
  if (Plain(text) == "rail" || Plain(text) == "torus") {
    return BadInput(Plain(text), " is not supported; choose star or clos, or list nodes and links");
  }
  return ParseEnum<Shape>(text, "shape", kShapeNames);
}

// Before the other keys are judged, since they depend on it.
absl::StatusOr<Shape> ShapeOf(const YamlField& fabric) {
  WEFT_ASSIGN_OR_RETURN(const std::vector<YamlField> entries, fabric.Entries());
  for (const YamlField& entry : entries) {
    if (Plain(entry.key) == "shape") return entry.As(ParseShape);
  }
  return BadLine(fabric.line, "fabric has no shape; add \"shape: star\" or \"shape: clos\"");
}

absl::StatusOr<YamlSection> OnePlane(const YamlField& fabric, std::vector<std::string> sizes) {
  sizes.insert(sizes.end(), {"shape", "planes"});
  WEFT_ASSIGN_OR_RETURN(YamlSection section, YamlSection::Of(fabric, sizes));
  const auto parse = [](const std::string& text) -> absl::StatusOr<uint64_t> {
    if (ParseWhole(text, 2, UINT64_MAX).ok()) {
      return BadInput("more than one plane is not supported; write 1");
    }
    return ParseWhole(text, 1, 1);
  };
  uint64_t planes = 1;
  WEFT_RETURN_IF_ERROR(section.Read("planes", parse, planes));
  return section;
}

absl::StatusOr<uint64_t> Count(const YamlSection& section, const char* key, size_t most) {
  WEFT_ASSIGN_OR_RETURN(const YamlField field, section.Require(key, "4"));
  return field.As([most](const std::string& text) { return ParseWhole(text, 1, most); });
}

absl::StatusOr<Topology> ReadStar(const YamlField& fabric, const LinkModel& defaults) {
  WEFT_ASSIGN_OR_RETURN(const YamlSection section, OnePlane(fabric, {"hosts"}));
  WEFT_ASSIGN_OR_RETURN(const uint64_t hosts, Count(section, "hosts", kMostLabHosts));
  return Star(hosts, defaults);
}

absl::StatusOr<Topology> ReadClos(const YamlField& fabric, const LinkModel& defaults) {
  WEFT_ASSIGN_OR_RETURN(const YamlSection section,
                        OnePlane(fabric, {"leaves", "spines", "hosts_per_leaf"}));
  WEFT_ASSIGN_OR_RETURN(const uint64_t leaves, Count(section, "leaves", kMostLabSwitches));
  WEFT_ASSIGN_OR_RETURN(const uint64_t spines, Count(section, "spines", kMostLabSwitches));
  WEFT_ASSIGN_OR_RETURN(const uint64_t per_leaf, Count(section, "hosts_per_leaf", kMostLabHosts));
  for (const auto& [what, count, most] :
       {std::tuple("hosts", leaves * per_leaf, kMostLabHosts),
        std::tuple("switches", leaves + spines, kMostLabSwitches),
        std::tuple("links", leaves * (per_leaf + spines), kMostLabLinks)}) {
    if (count > most) {
      return BadLine(fabric.line, "this Clos has ", count, " ", what, "; keep to ", most);
    }
  }
  return Clos(leaves, spines, per_leaf, defaults);
}

}  // namespace

absl::StatusOr<Topology> ReadShape(const YamlField& fabric, const LinkModel& defaults) {
  WEFT_ASSIGN_OR_RETURN(const Shape shape, ShapeOf(fabric));
  return shape == Shape::kStar ? ReadStar(fabric, defaults) : ReadClos(fabric, defaults);
}

}  // namespace weft
