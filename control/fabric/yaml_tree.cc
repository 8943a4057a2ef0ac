#include "control/fabric/yaml_tree.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <sstream>

#include "dataplane/base/status.h"

namespace weft {
namespace {

constexpr size_t kMostDepth = 16;
constexpr size_t kMostValues = 1'000'000;
constexpr size_t kMostValueBytes = 256;

// An exception is the only way to stop yaml-cpp.
struct Refusal {
  absl::Status status;
};

int LineOf(const YAML::Mark& mark) { return std::max(mark.line, 0) + 1; }

class TreeBuilder final : public YAML::EventHandler {
 public:
  const YamlValue::Pointer& root() const { return root_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // Allows for a "---" at the end. On a stray comma yaml-cpp finds empty documents for ever.
    if (++documents_ > 2) RefuseDocument(LineOf(mark));
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Add(std::make_shared<YamlValue>(YamlValue{YamlValue::kNull, LineOf(mark)}), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                const std::string& text) override {
    if (text.size() > kMostValueBytes) {
      throw Refusal{BadLine(LineOf(mark), Quoted(text), " is over ", kMostValueBytes,
                            " bytes long; check that this is a lab file, and its quotes")};
    }
    Add(std::make_shared<YamlValue>(YamlValue{YamlValue::kScalar, LineOf(mark), text}), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      throw Refusal{BadLine(LineOf(mark), "an alias is inside its own anchor; write it out")};
    }
    CheckDepth(found->second->depth, LineOf(mark));
    Count(found->second->weight, LineOf(mark));
    Attach(found->second);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    Open(YamlValue::kList, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    Open(YamlValue::kMap, mark, anchor);
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

 private:
  [[noreturn]] static void RefuseDocument(int line) {
    throw Refusal{BadLine(line, "a second YAML document starts here; keep one lab in a file")};
  }

  void CheckDepth(size_t more, int line) const {
    if (open_.size() + more <= kMostDepth) return;
    throw Refusal{BadLine(line, "values nest over ", kMostDepth, " deep; check the brackets")};
  }

  void Count(size_t values, int line) {
    values_ += values;
    if (values_ <= kMostValues) return;
    throw Refusal{BadLine(line, "the file has over ", kMostValues,
                          " values, with its aliases written out; describe a smaller lab")};
  }

  void Open(YamlValue::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    CheckDepth(1, LineOf(mark));
    open_.emplace_back(YamlValue{.kind = kind, .line = LineOf(mark), .depth = 1}, anchor);
  }

  void Close() {
    auto [value, anchor] = std::move(open_.back());
    open_.pop_back();
    Add(std::make_shared<YamlValue>(std::move(value)), anchor);
  }

  void Add(const YamlValue::Pointer& value, YAML::anchor_t anchor) {
    Count(1, value->line);
    if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
    Attach(value);
  }

  void Attach(const YamlValue::Pointer& value) {
    if (!open_.empty()) {
      YamlValue& parent = open_.back().first;
      parent.weight += value->weight;
      parent.depth = std::max(parent.depth, value->depth + 1);
      parent.children.push_back(value);
    } else if (value->kind != YamlValue::kNull) {
      if (root_->kind != YamlValue::kNull) RefuseDocument(value->line);
      root_ = value;
    }
  }

  YamlValue::Pointer root_ = std::make_shared<YamlValue>();
  std::vector<std::pair<YamlValue, YAML::anchor_t>> open_;
  absl::flat_hash_map<YAML::anchor_t, YamlValue::Pointer> anchors_;
  size_t values_ = 0;
  int documents_ = 0;
};

}  // namespace

absl::StatusOr<YamlValue::Pointer> ParseYaml(const std::string& text) {
  // yaml-cpp reads to the end of a bracket, at some 300 bytes a token, before it reports any of it.
  const auto is_punctuation = [](char next) { return next == '[' || next == '{' || next == ','; };
  if (static_cast<size_t>(std::count_if(text.begin(), text.end(), is_punctuation)) > kMostValues) {
    return BadLine(1, "the file has over ", kMostValues,
                   " brackets and commas; check that it is a lab");
  }
  std::istringstream stream(WithPlainSpaces(text));
  TreeBuilder builder;
  try {
    for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) {
    }
  } catch (const Refusal& refusal) {
    return refusal.status;
  } catch (const YAML::Exception& error) {
    return BadLine(LineOf(error.mark), "this is not YAML (",
                   absl::CEscape(error.msg.substr(0, kMostValueBytes)),
                   "); check brackets, quotes and colons up to here, and indent with spaces");
  }
  return builder.root();
}

absl::StatusOr<std::vector<YamlField>> YamlField::Items() const {
  if (value->kind != YamlValue::kList && value->kind != YamlValue::kNull) {
    return BadLine(line, key,
                   " is not a list; write [a, b], or start each item's line with \"- \"");
  }
  std::vector<YamlField> items;
  items.reserve(value->children.size());
  for (const YamlValue::Pointer& item : value->children) {
    items.push_back({key, item->line, item.get()});
  }
  return items;
}

absl::StatusOr<std::vector<YamlField>> YamlField::Entries() const {
  if (value->kind != YamlValue::kMap && value->kind != YamlValue::kNull) {
    return BadLine(line, key, " is not a map; write \"key: value\" pairs, with a space after ",
                   "each colon");
  }
  std::vector<YamlField> entries;
  for (size_t i = 0; i + 1 < value->children.size(); i += 2) {
    const YamlValue& name = *value->children[i];
    if (name.kind != YamlValue::kScalar) {
      return BadLine(name.line, "a key in ", key, " is not a word; write one before the colon");
    }
    entries.push_back({name.text, name.line, value->children[i + 1].get()});
  }
  return entries;
}

absl::Status YamlField::NotSingle() const {
  return value->kind == YamlValue::kNull
             ? BadLine(line, key, " has no value; give it one, or remove it")
             : BadLine(line, key, " holds a list or a map; give it a single value");
}

absl::StatusOr<YamlSection> YamlSection::Of(const YamlField& field,
                                            const std::vector<std::string>& known) {
  YamlSection section;
  section.whole_ = field;
  WEFT_ASSIGN_OR_RETURN(std::vector<YamlField> entries, field.Entries());
  for (YamlField& entry : entries) {
    const std::string key = absl::StrReplaceAll(Plain(entry.key), {{"-", "_"}});
    if (std::find(known.begin(), known.end(), key) == known.end()) {
      return BadLine(
          entry.line, field.key, " has no key ", Quoted(entry.key), "; ",
          key.find(':') != std::string::npos ? "put a space after the colon" : Suggest(key, known));
    }
    if (const YamlField* first = section.Find(key)) {
      return BadLine(entry.line, key, " is also given on line ", first->line, "; remove one");
    }
    entry.key = key;
    section.fields_.push_back(std::move(entry));
  }
  return section;
}

const YamlField* YamlSection::Find(absl::string_view key) const {
  const auto found = std::find_if(fields_.begin(), fields_.end(),
                                  [key](const YamlField& field) { return field.key == key; });
  return found == fields_.end() ? nullptr : &*found;
}

absl::StatusOr<YamlField> YamlSection::Require(absl::string_view key,
                                               absl::string_view example) const {
  if (const YamlField* field = Find(key)) return *field;
  return BadLine(whole_.line, key, " is missing from ", whole_.key, "; add it, such as ", key, ": ",
                 example);
}

}  // namespace weft
