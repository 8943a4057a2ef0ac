// Data in the shape that YANG gives it: containers, entries of lists, and leaves.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/strings/string_view.h>

#include <map>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

namespace weft::management {

// From a node to one of its children. The names are literals.
struct Step {
  absl::string_view name;
  absl::string_view key_name;  // Empty unless the child is an entry of a list.
  std::string key;

  bool operator<(const Step& other) const {
    return std::tie(name, key) < std::tie(other.name, other.key);
  }
};
using Location = std::vector<Step>;

using Value =
    std::variant<std::monostate, bool, uint32_t, uint64_t, std::string, std::vector<uint32_t>>;

struct Node {
  // Each makes the child if it is not there yet.
  Node& Container(absl::string_view name) { return children[{name}]; }
  Node& Entry(absl::string_view list, absl::string_view key_name, const std::string& key);
  Node& Entry(absl::string_view list, absl::string_view key_name, uint32_t key);
  Node& Leaves(std::initializer_list<std::pair<absl::string_view, Value>> leaves);

  bool is_leaf() const { return value.index() != 0; }
  size_t CountNodes() const;

  Value value;
  std::map<Step, Node> children;
};

struct ChangeVisitor {
  absl::FunctionRef<void(const Location&, const Node& leaf)> updated;
  absl::FunctionRef<void(const Location&)> deleted;
  bool unchanged_too = false;
};

// Visits what differs between two versions of the node at `location`. `before` is null if it is
// new.
void VisitChanges(const Node* before, const Node& after, Location location,
                  const ChangeVisitor& visitor);

}  // namespace weft::management
