#pragma once

#include <absl/status/statusor.h>

#include "proto/control.grpc.pb.h"

namespace weft {

// A switch's hello, or the status of a large fabric.
inline constexpr int kLongestRpcBytes = 64 << 20;

// One of the directories that `weft certs create` makes, in PEM.
struct Certificates {
  static absl::StatusOr<Certificates> Read(const std::string& directory);

  std::string authority;
  std::string own;
  std::string key;
};

// `address` is unix:PATH, whose directory says who may connect, or else HOST:PORT, which takes TLS
// and the certificates in the directory of WEFT_CERTS. Each stub makes a connection of its own.
absl::StatusOr<std::unique_ptr<control::Controller::Stub>> ControllerAt(const std::string& address);

// What the controller said, or that none answered.
absl::Status FromRpc(const grpc::Status& status, const std::string& address);

}  // namespace weft
