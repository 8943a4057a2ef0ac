#pragma once

#include <absl/status/statusor.h>

#include "control/management/models.h"

namespace gnmi {
class Path;
}

namespace weft::management {

// A client's path, with its wildcards: `*` for one name or key, `...` for any depth, and a key that
// is left out for every entry.
class Query {
 public:
  struct Element {
    std::string module;  // Empty if the name was not qualified.
    std::string name;
    std::string key_name;
    std::string key = "*";
  };
  struct Match {
    Location location;
    const Node* node;
  };

  // InvalidArgument if it is malformed, and NotFound if no model could ever hold it.
  static absl::StatusOr<Query> Parse(const gnmi::Path& prefix, const gnmi::Path& path);

  // No match lies inside another. It looks at each node once at most.
  std::vector<Match> Select(const Node& root) const { return Select(root, Keys::kCompared); }

  const std::vector<Element>& elements() const { return elements_; }
  const std::string& origin() const { return origin_; }
  // Those in which it can match.
  ModelSet models() const { return models_; }
  // For errors.
  std::string Describe() const;

 private:
  enum class Keys : uint8_t { kCompared, kNamesCompared, kIgnored };
  class Search;

  absl::Status ApplyOrigin();
  absl::Status CheckAgainstSchema();
  std::vector<Match> Select(const Node& root, Keys keys) const;

  std::string origin_;
  std::vector<Element> elements_;
  ModelSet models_;
};

}  // namespace weft::management
