#include "control/management/encoding.h"

#include <absl/time/clock.h>

#include <nlohmann/json.hpp>

#include "control/fabric/user_input.h"

namespace weft::management {
namespace {

using Json = nlohmann::json;

struct JsonOfValue {
  Json operator()(std::monostate /*container*/) const { return Json::object(); }
  Json operator()(uint64_t number) const {
    return ietf ? Json(std::to_string(number)) : Json(number);  // RFC 7951, section 6.1.
  }
  Json operator()(const auto& value) const { return value; }

  bool ietf;
};

struct ScalarOfValue {
  void operator()(std::monostate /*container*/) const {}
  void operator()(bool flag) const { out.set_bool_val(flag); }
  void operator()(uint32_t number) const { out.set_uint_val(number); }
  void operator()(uint64_t number) const { out.set_uint_val(number); }
  void operator()(const std::string& text) const { out.set_string_val(text); }
  void operator()(const std::vector<uint32_t>& numbers) const {
    for (const uint32_t number : numbers) {
      out.mutable_leaflist_val()->add_element()->set_uint_val(number);
    }
  }

  gnmi::TypedValue& out;
};

// RFC 7951 qualifies the outermost names. `location` is given for those.
Json ToJson(const Node& node, bool ietf, const Location* location) {
  Json json = std::visit(JsonOfValue{ietf}, node.value);
  for (const auto& [step, child] : node.children) {
    std::string name(step.name);
    if (ietf && location != nullptr) {
      const Step& top = location->empty() ? step : location->front();
      name = absl::StrCat(kModels[ModelOf(top)].module, ":", name);
    }
    Json& member = step.key_name.empty() ? json[name] : json[name].emplace_back();
    member = ToJson(child, ietf, nullptr);
  }
  return json;
}

void Encode(const Location& location, gnmi::Path& path) {
  for (const Step& step : location) {
    gnmi::PathElem& element = *path.add_elem();
    element.set_name(std::string(step.name));
    if (!step.key_name.empty()) (*element.mutable_key())[std::string(step.key_name)] = step.key;
  }
}

}  // namespace

absl::StatusOr<ModelSet> CheckSupported(
    gnmi::Encoding encoding, const google::protobuf::RepeatedPtrField<gnmi::ModelData>& models) {
  if (std::ranges::count(kEncodings, encoding) == 0) {
    return absl::UnimplementedError("the encoding must be JSON, JSON_IETF or PROTO");
  }
  ModelSet chosen;
  for (const gnmi::ModelData& wanted : models) {
    const auto* model = std::ranges::find(kModels, wanted.name(), &Model::module);
    if (model == kModels.end()) {
      return absl::UnimplementedError("the model " + Quoted(wanted.name()) + " is not supported");
    }
    chosen.set(model - kModels.begin());
  }
  return models.empty() ? chosen.set() : chosen;
}

int64_t UnixNanosecondsNow() { return absl::GetCurrentTimeNanos(); }

gnmi::Notification NewNotification(const gnmi::Path& prefix, const Query& query,
                                   int64_t timestamp) {
  gnmi::Notification notification;
  notification.set_timestamp(timestamp);
  notification.mutable_prefix()->set_target(prefix.target());
  notification.mutable_prefix()->set_origin(query.origin());
  return notification;
}

void AddUpdate(const Location& location, const Node& node, gnmi::Encoding encoding,
               gnmi::Notification& notification) {
  gnmi::Update& update = *notification.add_update();
  Encode(location, *update.mutable_path());
  gnmi::TypedValue& value = *update.mutable_val();
  if (encoding == gnmi::PROTO) return std::visit(ScalarOfValue{value}, node.value);
  const bool ietf = encoding == gnmi::JSON_IETF;
  *(ietf ? value.mutable_json_ietf_val() : value.mutable_json_val()) =
      ToJson(node, ietf, &location).dump(-1, ' ', false, Json::error_handler_t::replace);
}

void AddDelete(const Location& location, gnmi::Notification& notification) {
  Encode(location, *notification.add_delete_());
}

}  // namespace weft::management
