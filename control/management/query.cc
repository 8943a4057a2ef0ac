#include "control/management/query.h"

#include <absl/strings/escaping.h>

#include <bit>

#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"
#include "proto/gnmi.pb.h"

namespace weft::management {
namespace {

constexpr int kMostElements = 32;
constexpr size_t kMostNameBytes = 256;
constexpr absl::string_view kAnyDepth = "...";

absl::StatusOr<Query::Element> ParseElement(const gnmi::PathElem& given) {
  Query::Element element{.name = given.name()};
  if (const size_t colon = element.name.find(':'); colon != std::string::npos) {
    element = {.module = given.name().substr(0, colon), .name = given.name().substr(colon + 1)};
  }
  if (element.name.empty()) return BadInput("an element of a path has no name");
  if (given.key_size() > (element.name == kAnyDepth ? 0 : 1)) {
    return BadInput(Quoted(given.name()), " has too many keys");
  }
  for (const auto& [key_name, key] : given.key()) {
    if (key_name.empty()) return BadInput("a key of ", Quoted(given.name()), " has no name");
    element.key_name = key_name;
    element.key = key;
  }
  if (std::max({given.name().size(), element.key_name.size(), element.key.size()}) >
      kMostNameBytes) {
    return BadInput("a name or key in a path may have at most ", kMostNameBytes, " bytes");
  }
  return element;
}

}  // namespace

// Follows all the ways to read `...` at once, so that no path can make it backtrack.
class Query::Search {
 public:
  Search(const std::vector<Element>& elements, Keys keys) : elements_(elements), keys_(keys) {}

  std::vector<Match> From(const Node& root) && {
    Visit(root, 1);
    return std::move(matches_);
  }

 private:
  // Bit i says that the way here can have used up i elements.
  using Positions = uint64_t;
  static_assert(kMostElements < 63);

  void Visit(const Node& node, Positions positions) {
    for (size_t i = 0; i < elements_.size(); ++i) {
      if ((positions >> i & 1) != 0 && elements_[i].name == kAnyDepth) positions |= 2ULL << i;
    }
    if (positions >> elements_.size() != 0) return matches_.push_back({location_, &node});
    for (const auto& [step, child] : node.children) {
      const Positions next = Advance(positions, step);
      if (next == 0) continue;
      location_.push_back(step);
      Visit(child, next);
      location_.pop_back();
    }
  }

  Positions Advance(Positions positions, const Step& step) const {
    Positions next = 0;
    for (; positions != 0; positions &= positions - 1) {
      const int i = std::countr_zero(positions);
      if (Fits(elements_[i], step)) next |= (elements_[i].name == kAnyDepth ? 1ULL : 2ULL) << i;
    }
    return next;
  }

  bool Fits(const Element& element, const Step& step) const {
    if (element.name != step.name && element.name != "*" && element.name != kAnyDepth) return false;
    const Step& top = location_.empty() ? step : location_[0];
    if (!element.module.empty() && element.module != kModels[ModelOf(top)].module) return false;
    if (element.key_name.empty() || keys_ == Keys::kIgnored) return true;
    return element.key_name == step.key_name &&
           (keys_ == Keys::kNamesCompared || element.key == "*" || element.key == step.key);
  }

  const std::vector<Element>& elements_;
  const Keys keys_;
  Location location_;
  std::vector<Match> matches_;
};

absl::StatusOr<Query> Query::Parse(const gnmi::Path& prefix, const gnmi::Path& path) {
  if (prefix.elem_size() + path.elem_size() > kMostElements) {
    return BadInput("a path may have at most ", kMostElements, " elements");
  }
  if (!prefix.origin().empty() && !path.origin().empty() && prefix.origin() != path.origin()) {
    return BadInput("a path and its prefix have different origins");
  }
  Query query;
  query.origin_ = path.origin().empty() ? prefix.origin() : path.origin();
  for (const gnmi::Path* part : {&prefix, &path}) {
    // Unread, it would be taken for the root.
    if (!part->element().empty()) return BadInput("a path must use `elem`, not `element`");
    for (const gnmi::PathElem& given : part->elem()) {
      WEFT_ASSIGN_OR_RETURN(query.elements_.emplace_back(), ParseElement(given));
    }
  }
  WEFT_RETURN_IF_ERROR(query.ApplyOrigin());
  WEFT_RETURN_IF_ERROR(query.CheckAgainstSchema());
  return query;
}

// Clients read the module of "weft:/weft/pods" as an origin.
absl::Status Query::ApplyOrigin() {
  if (origin_.empty() || origin_ == "openconfig" || origin_ == "rfc7951") return absl::OkStatus();
  for (const Model& model : kModels) {
    if (origin_ != model.module) continue;
    if (elements_.empty()) elements_.push_back({.name = model.container});
    for (Element& element : elements_) {
      if (element.module.empty()) element.module = model.module;
    }
    return absl::OkStatus();
  }
  return absl::NotFoundError("the origin " + Quoted(origin_) +
                             " is not openconfig, rfc7951 or the name of a supported model");
}

absl::Status Query::CheckAgainstSchema() {
  for (const Match& match : Select(Schema(), Keys::kNamesCompared)) {
    if (match.location.empty()) {
      models_.set();
    } else {
      models_.set(ModelOf(match.location[0]));
    }
  }
  if (models_.any()) return absl::OkStatus();
  if (!Select(Schema(), Keys::kIgnored).empty()) {
    return BadInput(Describe(), " has a key that its model does not");
  }
  return absl::NotFoundError(Describe() + " is not among the supported paths");
}

std::vector<Query::Match> Query::Select(const Node& root, Keys keys) const {
  return Search(elements_, keys).From(root);
}

std::string Query::Describe() const {
  constexpr size_t kMostShown = 300;  // An error travels in a header, whose size is limited.
  std::string text;
  for (const Element& element : elements_) {
    absl::StrAppend(&text, "/", element.module, element.module.empty() ? "" : ":", element.name);
    if (element.key_name.empty()) continue;
    absl::StrAppend(&text, "[", element.key_name, "=", element.key, "]");
  }
  return text.empty() ? "/" : absl::CHexEscape(text.substr(0, kMostShown));
}

}  // namespace weft::management
