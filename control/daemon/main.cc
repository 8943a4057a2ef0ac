#include <gflags/gflags.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <sys/stat.h>

#include "build_config.h"
#include "control/daemon/service.h"
#include "dataplane/base/daemon.h"
#include "dataplane/base/os.h"

DEFINE_string(socket, "", "The path of the Unix socket to listen on, which only its owner can use");
DEFINE_int64(start_psn, -1, "The first PSN of every connection, to test wrap-around; -1 is random");

namespace weft {
namespace {

absl::Status RunFromFlags() {
  if (FLAGS_socket.empty()) return absl::InvalidArgumentError("--socket is required");
  FabricConfig config{.seed = RandomSeed()};
  if (FLAGS_start_psn >= 0) config.start_psn = static_cast<uint32_t>(FLAGS_start_psn);
  ControllerService service(config);

  umask(S_IRWXG | S_IRWXO);
  grpc::ServerBuilder builder;
  builder.AddListeningPort("unix:" + FLAGS_socket, grpc::InsecureServerCredentials());
  builder.RegisterService(&service);
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) return absl::UnavailableError("cannot listen on " + FLAGS_socket);
  AnnounceReadyAndWaitForStop();
  server->Shutdown(std::chrono::system_clock::now());
  return absl::OkStatus();
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
  gflags::SetVersionString(WEFT_VERSION);
  gflags::SetUsageMessage("forms groups, reserves their slots and notices dead members.");
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  weft::PrepareDaemon();
  return weft::ExitStatus("weft-controller", weft::RunFromFlags());
}
