#include "control/agent/connect.h"

#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <fstream>

#include "dataplane/base/os.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

bool IsLocal(const std::string& address) { return address.starts_with("unix:"); }

absl::StatusOr<std::string> ReadPem(const std::string& path) {
  std::string text;
  if (!std::getline(std::ifstream(path), text, '\0'))
    return absl::InvalidArgumentError(SystemError("cannot read " + path).message());
  if (text.find("-----BEGIN") == std::string::npos)
    return absl::InvalidArgumentError(path + " is not in PEM format");
  return text;
}

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> CredentialsFor(
    const std::string& address) {
  if (IsLocal(address)) return grpc::InsecureChannelCredentials();
  const size_t colon = address.rfind(':');
  if (colon == std::string::npos || address.find('/') != std::string::npos) {
    return absl::InvalidArgumentError(
        "the controller's address must be unix:PATH or HOST:PORT, not " + address);
  }
  const char* directory = std::getenv("WEFT_CERTS");
  if (directory == nullptr || *directory == '\0') {
    return absl::InvalidArgumentError(
        "a controller on TCP takes only TLS; set WEFT_CERTS to a directory of `weft certs create`");
  }
  WEFT_ASSIGN_OR_RETURN(const Certificates ours, Certificates::Read(directory));
  return grpc::SslCredentials({ours.authority, ours.key, ours.own});
}

}  // namespace

absl::StatusOr<Certificates> Certificates::Read(const std::string& directory) {
  Certificates read;
  WEFT_ASSIGN_OR_RETURN(read.authority, ReadPem(directory + "/ca.pem"));
  WEFT_ASSIGN_OR_RETURN(read.own, ReadPem(directory + "/cert.pem"));
  WEFT_ASSIGN_OR_RETURN(read.key, ReadPem(directory + "/key.pem"));
  return read;
}

absl::StatusOr<std::unique_ptr<control::Controller::Stub>> ControllerAt(
    const std::string& address) {
  WEFT_ASSIGN_OR_RETURN(const auto credentials, CredentialsFor(address));
  gpr_set_log_function([](gpr_log_func_args* /*line*/) {});  // A call's status says it better.
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kLongestRpcBytes);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Or a new stub would inherit the backoff of one that failed.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return control::Controller::NewStub(grpc::CreateCustomChannel(address, credentials, arguments));
}

absl::Status FromRpc(const grpc::Status& status, const std::string& address) {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  if (code != absl::StatusCode::kUnavailable && code != absl::StatusCode::kDeadlineExceeded)
    return {code, status.error_message()};
  return absl::UnavailableError(
      "no controller answers at " + address +
      (IsLocal(address) ? "" : ", or it and WEFT_CERTS do not match: " + status.error_message()));
}

}  // namespace weft
