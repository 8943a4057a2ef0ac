#pragma once

#include <google/protobuf/util/json_util.h>

#include <string>

namespace weft {

// With the field names of the .proto file, and with fields that are 0 written out.
inline std::string ToJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  return google::protobuf::util::MessageToJsonString(message, &json, options).ok() ? json : "{}";
}

}  // namespace weft
