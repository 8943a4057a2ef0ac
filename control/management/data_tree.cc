#include "control/management/data_tree.h"

namespace weft::management {
namespace {

const Node* ChildOf(const Node* node, const Step& step) {
  if (node == nullptr) return nullptr;
  const auto child = node->children.find(step);
  return child == node->children.end() ? nullptr : &child->second;
}

void Visit(const Node* before, const Node& after, Location& location,
           const ChangeVisitor& visitor) {
  if (after.is_leaf() &&
      (visitor.unchanged_too || before == nullptr || before->value != after.value)) {
    visitor.updated(location, after);
  }
  for (const auto& [step, child] : after.children) {
    location.push_back(step);
    Visit(ChildOf(before, step), child, location, visitor);
    location.pop_back();
  }
  if (before == nullptr) return;
  for (const auto& [step, child] : before->children) {
    if (after.children.contains(step)) continue;
    location.push_back(step);
    visitor.deleted(location);
    location.pop_back();
  }
}

}  // namespace

Node& Node::Entry(absl::string_view list, absl::string_view key_name, const std::string& key) {
  return children[{list, key_name, key}].Leaves({{key_name, key}});
}

Node& Node::Entry(absl::string_view list, absl::string_view key_name, uint32_t key) {
  return children[{list, key_name, std::to_string(key)}].Leaves({{key_name, key}});
}

Node& Node::Leaves(std::initializer_list<std::pair<absl::string_view, Value>> leaves) {
  for (const auto& [name, leaf] : leaves) children[{name}].value = leaf;
  return *this;
}

size_t Node::CountNodes() const {
  size_t count = 1;
  for (const auto& [step, child] : children) count += child.CountNodes();
  return count;
}

void VisitChanges(const Node* before, const Node& after, Location location,
                  const ChangeVisitor& visitor) {
  Visit(before, after, location, visitor);
}

}  // namespace weft::management
