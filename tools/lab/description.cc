#include "tools/lab/description.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "control/fabric/shapes.h"

namespace weft {
namespace {

using absl::StrCat;

const char* NameOf(std::optional<LinkKind> link) {
  return link ? kLinkNames[static_cast<size_t>(*link)] : "virtual";
}

size_t SwitchesOf(const Topology& lab) { return lab.nodes.size() - lab.hosts; }

bool IsClos(const Topology& lab) {
  const size_t leaves = std::ranges::count_if(
      lab.nodes, [](const std::string& name) { return name.starts_with("leaf"); });
  if (leaves == 0 || leaves >= SwitchesOf(lab)) return false;
  const Topology clos = Clos(leaves, SwitchesOf(lab) - leaves, lab.hosts / leaves, {});
  return std::ranges::equal(lab.links, clos.links, {}, &Topology::Link::ends,
                            &Topology::Link::ends);
}

const char* ShapeOf(const Topology& lab) {
  if (SwitchesOf(lab) == 1) return "star";
  return IsClos(lab) ? "clos" : "graph";
}

// The least and the most over all links.
template <typename Field>
auto RangeOf(const Topology& lab, Field field) {
  const auto of = [field](const Topology::Link& link) { return std::invoke(field, link.model); };
  const auto [least, most] = std::ranges::minmax_element(lab.links, {}, of);
  return std::pair(of(*least), of(*most));
}

double RateOf(const LinkModel& model) {
  return model.bits_per_second == 0 ? INFINITY : model.bits_per_second;
}

std::string RateText(double rate) { return DescribeRate(std::isinf(rate) ? 0 : rate); }
std::string ShareText(double share) { return StrCat(share * 100, "%"); }

template <typename Value, typename Printer>
std::string Text(const std::pair<Value, Value>& range, Printer print) {
  if (range.first == range.second) return print(range.first);
  return StrCat(print(range.first), " to ", print(range.second));
}

}  // namespace

std::string DescribeLab(const Topology& lab, std::optional<LinkKind> link) {
  std::string text = StrCat(ShapeOf(lab), " of ", lab.hosts, lab.hosts == 1 ? " host" : " hosts");
  if (SwitchesOf(lab) > 1) absl::StrAppend(&text, " and ", SwitchesOf(lab), " switches");
  absl::StrAppend(&text, ", link ", NameOf(link), ", MTU ", lab.mtu.value_or(kLargestMtu),
                  ", rate ", Text(RangeOf(lab, RateOf), RateText));
  if (const auto delays = RangeOf(lab, &LinkModel::delay); delays.second.count() > 0) {
    absl::StrAppend(&text, ", delay ", Text(delays, Describe));
  }
  absl::StrAppend(&text, ", loss ", Text(RangeOf(lab, &LinkModel::loss), ShareText));
  if (std::isinf(RangeOf(lab, RateOf).first)) return text;
  return StrCat(text, ", ", kCongestionNames[static_cast<size_t>(lab.congestion)], ", paths ",
                kPathsNames[static_cast<size_t>(lab.paths)],
                lab.trimming && link.value_or(LinkKind::kShm) == LinkKind::kShm ? ", trimming"
                                                                                : ", no trimming");
}

nlohmann::ordered_json LabAsJson(const Topology& lab, std::optional<LinkKind> link) {
  using Json = nlohmann::ordered_json;
  const double rate = RangeOf(lab, RateOf).first;
  return {{"lab", lab.name},
          {"shape", ShapeOf(lab)},
          {"hosts", lab.hosts},
          {"switches", SwitchesOf(lab)},
          {"link", NameOf(link)},
          {"mtu", lab.mtu.value_or(kLargestMtu)},
          {"rate_gbps", std::isinf(rate) ? Json() : Json(rate / 1e9)},
          {"delay_us", static_cast<double>(RangeOf(lab, &LinkModel::delay).second.count()) / 1e3},
          {"loss", RangeOf(lab, &LinkModel::loss).second},
          {"trimming", lab.trimming},
          {"congestion", kCongestionNames[static_cast<size_t>(lab.congestion)]},
          {"paths", kPathsNames[static_cast<size_t>(lab.paths)]}};
}

}  // namespace weft
