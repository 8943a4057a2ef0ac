#pragma once

#include <absl/status/statusor.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include "proto/control.grpc.pb.h"

namespace weft {

// Only a Unix socket, whose directory says who may connect: nothing here is encrypted.
inline absl::StatusOr<std::unique_ptr<control::Controller::Stub>> ControllerAt(
    const std::string& address) {
  if (!address.starts_with("unix:")) {
    return absl::InvalidArgumentError("the controller's address must be unix:PATH, not " + address);
  }
  return control::Controller::NewStub(
      grpc::CreateChannel(address, grpc::InsecureChannelCredentials()));
}

inline absl::Status Unreachable(const std::string& address) {
  return absl::UnavailableError("no controller answers at " + address);
}

}  // namespace weft
