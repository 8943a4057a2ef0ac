// Who may make a call to the controller, and how it is answered.
#pragma once

#include <absl/status/status.h>
#include <grpc/grpc_security_constants.h>
#include <grpcpp/server_context.h>

#include <string>
#include <vector>

namespace weft {

// The common names of the clients' certificates.
inline constexpr const char* kOperator = "operator";
inline constexpr const char* kSwitch = "switch";
inline constexpr const char* kMember = "member";

inline grpc::Status ToRpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

// Only the controller's owner can reach its Unix socket.
inline bool IsOwner(const grpc::ServerContextBase& context) {
  return context.peer().starts_with("unix:");
}

// The owner has every right, and any other caller those of its certificate.
inline grpc::Status Require(const grpc::ServerContextBase& context,
                            const std::vector<const char*>& roles) {
  if (IsOwner(context)) return grpc::Status::OK;
  const auto names = context.auth_context()->FindPropertyValues(GRPC_X509_CN_PROPERTY_NAME);
  for (const char* role : roles) {
    if (names.size() == 1 && names[0] == role) return grpc::Status::OK;
  }
  return {grpc::StatusCode::PERMISSION_DENIED,
          std::string("that needs the certificate of the role ") + *roles.begin()};
}

}  // namespace weft
