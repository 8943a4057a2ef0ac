#include "control/management/pod_edits.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "control/fabric/user_input.h"
#include "control/management/query.h"
#include "dataplane/base/status.h"

namespace weft::management {
namespace {

using control::PodSettings;
using google::protobuf::FieldDescriptor;
using Json = nlohmann::json;

// How far down /weft/pods/pod[name=POD]/config/LEAF a path goes.
enum Depth : uint8_t { kWeft = 1, kPods, kPod, kConfig, kLeaf };
constexpr std::array<absl::string_view, kConfig> kWritablePath = {"weft", "pods", "pod", "config"};

struct Target {
  Depth depth;
  std::optional<std::string> pod;  // Empty for all of them.
  std::string leaf;
};

absl::StatusOr<Target> ParseTarget(const gnmi::Path& prefix, const gnmi::Path& path) {
  WEFT_ASSIGN_OR_RETURN(const Query query, Query::Parse(prefix, path));
  const std::vector<Query::Element>& elements = query.elements();
  bool writable = !elements.empty() && elements.size() <= kLeaf;
  for (size_t i = 0; i < std::min(elements.size(), kWritablePath.size()); ++i) {
    writable &= elements[i].name == kWritablePath[i];
  }
  if (!writable) {
    return BadInput(query.Describe(), " cannot be set: only /weft/pods and their config can");
  }
  Target target{static_cast<Depth>(elements.size())};
  if (target.depth >= kPod && elements[kPod - 1].key != "*") target.pod = elements[kPod - 1].key;
  if (target.depth == kLeaf) target.leaf = elements.back().name;
  return target;
}

absl::StatusOr<Json> ParseValue(const gnmi::TypedValue& value) {
  if (value.has_string_val()) return Json(value.string_val());
  if (value.has_bool_val()) return Json(value.bool_val());
  if (value.has_uint_val()) return Json(value.uint_val());
  if (value.has_int_val()) return Json(std::to_string(value.int_val()));
  if (!value.has_json_val() && !value.has_json_ietf_val()) {
    return absl::UnimplementedError("a value must be JSON, JSON_IETF, a string, integer or bool");
  }
  Json json = Json::parse(value.has_json_val() ? value.json_val() : value.json_ietf_val(), nullptr,
                          /*allow_exceptions=*/false);
  if (json.is_discarded()) return BadInput("a value is not valid JSON");
  return json;
}

using Members = std::map<std::string, const Json*>;

// By their names without the module's. If `known` is not empty, there may be no others.
absl::StatusOr<Members> MembersOf(const Json& json, absl::string_view what,
                                  const std::set<std::string>& known) {
  if (!json.is_object()) return BadInput("the value of ", what, " must be a JSON object");
  Members members;
  for (auto member = json.begin(); member != json.end(); ++member) {
    const std::string name(absl::StripPrefix(member.key(), "weft:"));
    if (!known.empty() && !known.contains(name)) {
      return BadInput(what, " has no ", Quoted(name), " that can be set");
    }
    members[name] = &*member;
  }
  return members;
}

absl::StatusOr<const FieldDescriptor*> FieldOf(const std::string& leaf) {
  const FieldDescriptor* field =
      PodSettings::descriptor()->FindFieldByName(absl::StrReplaceAll(leaf, {{"-", "_"}}));
  if (field != nullptr && leaf.find('_') == std::string::npos) return field;
  return BadInput("a pod's config has no ", Quoted(leaf), " that can be changed");
}

absl::Status SetLeaf(const std::string& leaf, const Json& json, PodSettings& settings) {
  WEFT_ASSIGN_OR_RETURN(const FieldDescriptor* field, FieldOf(leaf));
  const google::protobuf::Reflection& reflection = *PodSettings::GetReflection();
  if (field->type() == FieldDescriptor::TYPE_BOOL) {
    if (!json.is_boolean()) return BadInput(leaf, " must be true or false");
    reflection.SetBool(&settings, field, json.get<bool>());
    return absl::OkStatus();
  }
  const bool wide = field->type() == FieldDescriptor::TYPE_UINT64;
  const uint64_t most = wide ? UINT64_MAX : UINT32_MAX;
  uint64_t number = json.is_number_unsigned() ? json.get<uint64_t>() : 0;
  const bool whole = json.is_number_unsigned() ||
                     (json.is_string() && absl::SimpleAtoi(json.get<std::string>(), &number));
  if (!whole || number > most) {
    return BadInput(leaf, " must be an unsigned integer of ", wide ? 64 : 32, " bits");
  }
  if (wide) {
    reflection.SetUInt64(&settings, field, number);
  } else {
    reflection.SetUInt32(&settings, field, number);
  }
  return absl::OkStatus();
}

absl::Status CheckName(const std::string& pod, const Json& json) {
  if (json.is_string() && json.get<std::string>() == pod) return absl::OkStatus();
  return BadInput("the name in the value differs from the key, ", Quoted(pod));
}

// Gathers all the edits of a pod into one change, since some settings are fixed once it is made.
class Editor {
 public:
  explicit Editor(const control::FabricStatus& status) {
    for (const control::Pod& pod : status.pods()) drafts_[pod.name()].stored = &pod.settings();
  }

  absl::Status Delete(const Target& target) {
    for (const std::string& pod : target.pod ? std::vector{*target.pod} : Names()) {
      Draft& draft = drafts_[pod];
      if (target.depth <= kPod) {
        draft.Remove();
      } else if (draft.exists()) {
        WEFT_RETURN_IF_ERROR(ResetToDefault(target, draft));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Write(const Target& target, const Json& json, bool replace) {
    if (target.depth <= kPods) return WriteAll(target.depth, json, replace);
    if (!target.pod) return BadInput("only a delete may leave out the pod's name");
    if (target.depth == kLeaf) return WriteLeaf(*target.pod, target.leaf, json);
    if (target.depth == kConfig) return WriteConfig(*target.pod, json, replace);
    return WritePod(*target.pod, json, replace);
  }

  // Removals come first, so that what they free can be used.
  control::PodChanges Changes() const {
    control::PodChanges changes;
    const auto add = [&](const std::string& pod) {
      control::PodChanges::Change* change = changes.add_changes();
      change->set_name(pod);
      return change;
    };
    for (const auto& [pod, draft] : drafts_) {
      if (draft.removed) add(pod)->mutable_remove();
    }
    for (const auto& [pod, draft] : drafts_) {
      if (!draft.settings) continue;
      control::PodChanges::Change& change = *add(pod);
      *(draft.stored == nullptr ? change.mutable_create()
        : draft.replaces        ? change.mutable_replace()
                                : change.mutable_update()) = *draft.settings;
    }
    return changes;
  }

 private:
  struct Draft {
    bool exists() const { return stored != nullptr || settings; }
    void Remove() { *this = {.removed = removed || stored != nullptr}; }
    PodSettings& Replace() {
      replaces = true;
      return settings.emplace();
    }
    PodSettings& Edit() {
      if (settings) return *settings;
      PodSettings& edited = settings.emplace();
      edited.set_plaintext(stored != nullptr && stored->plaintext());
      return edited;
    }

    const PodSettings* stored = nullptr;
    bool removed = false;
    bool replaces = false;  // Then what `settings` leaves out goes back to its default.
    std::optional<PodSettings> settings;
  };

  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    names.reserve(drafts_.size());
    for (const auto& [pod, draft] : drafts_) names.push_back(pod);
    return names;
  }

  static absl::Status ResetToDefault(const Target& target, Draft& draft) {
    PodSettings kept;
    if (target.depth == kLeaf) {
      WEFT_ASSIGN_OR_RETURN(const FieldDescriptor* field, FieldOf(target.leaf));
      kept = draft.settings ? *draft.settings : *draft.stored;  // Only deletes have come before.
      PodSettings::GetReflection()->ClearField(&kept, field);
    }
    draft.Replace() = kept;
    return absl::OkStatus();
  }

  // `json` is the value of /weft or of /weft/pods.
  absl::Status WriteAll(Depth depth, const Json& json, bool replace) {
    const std::string inner(kWritablePath[depth]);
    WEFT_ASSIGN_OR_RETURN(Members members, MembersOf(json, kWritablePath[depth - 1], {inner}));
    if (members.empty()) return WriteList(Json::array(), replace);
    return depth == kWeft ? WriteAll(kPods, *members[inner], replace)
                          : WriteList(*members[inner], replace);
  }

  absl::Status WriteList(const Json& list, bool replace) {
    if (!list.is_array()) return BadInput("the value of pod must be a JSON array");
    std::set<std::string> listed;
    for (const Json& entry : list) {
      WEFT_ASSIGN_OR_RETURN(Members members, MembersOf(entry, "a pod", {}));
      const Json* name = members["name"];
      if (name == nullptr || !name->is_string()) return BadInput("a pod in the list has no name");
      const auto pod = name->get<std::string>();
      if (!listed.insert(pod).second) return BadInput("the pod ", Quoted(pod), " is listed twice");
      WEFT_RETURN_IF_ERROR(WritePod(pod, entry, replace));
    }
    if (!replace) return absl::OkStatus();
    for (auto& [pod, draft] : drafts_) {
      if (!listed.contains(pod)) draft.Remove();
    }
    std::erase_if(drafts_,
                  [](const auto& pod) { return !pod.second.exists() && !pod.second.removed; });
    return absl::OkStatus();
  }

  absl::Status WritePod(const std::string& pod, const Json& json, bool replace) {
    WEFT_ASSIGN_OR_RETURN(Members members, MembersOf(json, "a pod", {"name", "config"}));
    if (members.contains("name")) WEFT_RETURN_IF_ERROR(CheckName(pod, *members["name"]));
    if (members.contains("config")) return WriteConfig(pod, *members["config"], replace);
    return WriteConfig(pod, Json::object(), replace);
  }

  absl::Status WriteConfig(const std::string& pod, const Json& json, bool replace) {
    WEFT_ASSIGN_OR_RETURN(const Members leaves, MembersOf(json, "config", {}));
    replace ? drafts_[pod].Replace() : drafts_[pod].Edit();
    for (const auto& [leaf, value] : leaves) WEFT_RETURN_IF_ERROR(WriteLeaf(pod, leaf, *value));
    return absl::OkStatus();
  }

  absl::Status WriteLeaf(const std::string& pod, const std::string& leaf, const Json& json) {
    PodSettings& settings = drafts_[pod].Edit();
    return leaf == "name" ? CheckName(pod, json) : SetLeaf(leaf, json, settings);
  }

  std::map<std::string, Draft> drafts_;
};

}  // namespace

absl::StatusOr<control::PodChanges> ChangesOf(const gnmi::SetRequest& request,
                                              const control::FabricStatus& status) {
  Editor editor(status);
  for (const gnmi::Path& path : request.delete_()) {
    WEFT_ASSIGN_OR_RETURN(const Target target, ParseTarget(request.prefix(), path));
    WEFT_RETURN_IF_ERROR(editor.Delete(target));
  }
  for (const bool replace : {true, false}) {
    for (const gnmi::Update& update : replace ? request.replace() : request.update()) {
      WEFT_ASSIGN_OR_RETURN(const Target target, ParseTarget(request.prefix(), update.path()));
      WEFT_ASSIGN_OR_RETURN(const Json json, ParseValue(update.val()));
      WEFT_RETURN_IF_ERROR(editor.Write(target, json, replace));
    }
  }
  return editor.Changes();
}

}  // namespace weft::management
