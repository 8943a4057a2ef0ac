// A YAML document whose values know their lines. Errors are those of BadLine.
//
// yaml-cpp parses, but its own tree takes time quadratic in a map's size, hides repeated keys and
// puts no bound on what aliases expand to.
#pragma once

#include <memory>
#include <type_traits>
#include <vector>

#include "control/fabric/user_input.h"

namespace weft {

struct YamlValue {
  enum Kind { kNull, kScalar, kList, kMap };
  using Pointer = std::shared_ptr<const YamlValue>;

  Kind kind = kNull;
  int line = 1;
  std::string text;
  std::vector<Pointer> children;  // In a map, keys and values take turns.
  size_t weight = 1;              // The values in it, with aliases written out.
  size_t depth = 0;               // Likewise.
};

absl::StatusOr<YamlValue::Pointer> ParseYaml(const std::string& text);

// One key of a map with its value, or one item of a list. It borrows from the document.
struct YamlField {
  std::string key;  // For an item, that of its list.
  int line = 1;
  const YamlValue* value = nullptr;

  // Each takes a null for an empty collection.
  absl::StatusOr<std::vector<YamlField>> Items() const;
  absl::StatusOr<std::vector<YamlField>> Entries() const;

  // `parse` takes the text of a single value, and returns a StatusOr.
  template <typename Parser>
  std::invoke_result_t<Parser, std::string> As(Parser parse) const {
    if (value->kind != YamlValue::kScalar) return NotSingle();
    auto result = parse(value->text);
    if (!result.ok()) return BadLine(line, key, ": ", result.status().message());
    return result;
  }

  absl::Status NotSingle() const;
};

// A map with known keys, each at most once. Letter case does not matter, and '-' stands for '_'.
class YamlSection {
 public:
  static absl::StatusOr<YamlSection> Of(const YamlField& field,
                                        const std::vector<std::string>& known);

  // Null if the key is absent.
  const YamlField* Find(absl::string_view key) const;
  absl::StatusOr<YamlField> Require(absl::string_view key, absl::string_view example) const;

  // Leaves `target` alone if the key is absent.
  template <typename Parser, typename Target>
  absl::Status Read(absl::string_view key, Parser parse, Target& target) const {
    const YamlField* field = Find(key);
    if (field == nullptr) return absl::OkStatus();
    auto result = field->As(parse);
    if (!result.ok()) return result.status();
    target = *std::move(result);
    return absl::OkStatus();
  }

 private:
  YamlField whole_;
  std::vector<YamlField> fields_;
};

}  // namespace weft
