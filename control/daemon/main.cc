#include <gflags/gflags.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <iostream>

#include "build_config.h"
#include "control/agent/connect.h"
#include "control/daemon/store.h"
#include "control/daemon/streams.h"
#include "control/management/gnmi_service.h"
#include "control/management/metrics.h"
#include "dataplane/base/daemon.h"
#include "dataplane/base/status.h"

DEFINE_string(socket, "", "The path of the Unix socket to listen on, which only its owner can use");
DEFINE_string(state, "", "The directory in which pods, tokens and keys are stored");
DEFINE_string(listen, "", "HOST:PORT to listen on as well, with TLS");
DEFINE_string(certs, "", "For --listen: the directory `controller` of `weft certs create`");
DEFINE_string(metrics, "", "Serve Prometheus metrics at this PORT of loopback, or HOST:PORT");
DEFINE_string(lab_pod, "",
              "plaintext or encrypted: a lab's own pod, which needs no token on the Unix socket. "
              "With it and no --state, nothing is stored");
DEFINE_int64(start_psn, -1, "The first PSN of every connection, to test wrap-around; -1 is random");

namespace weft {
namespace {

absl::Status CheckFlags() {
  if (FLAGS_socket.empty() || (FLAGS_state.empty() && FLAGS_lab_pod.empty()))
    return absl::InvalidArgumentError("--socket and --state are required");
  if (const auto directory = std::filesystem::absolute(FLAGS_socket).parent_path();
      access(directory.c_str(), W_OK) != 0)
    return absl::InvalidArgumentError(
        SystemError("cannot make a socket in " + directory.string()).message());
  if (FLAGS_listen.empty() != FLAGS_certs.empty())
    return absl::InvalidArgumentError("--listen and --certs go together: TCP is always TLS");
  if (!FLAGS_lab_pod.empty() && FLAGS_lab_pod != "plaintext" && FLAGS_lab_pod != "encrypted")
    return absl::InvalidArgumentError("--lab_pod is plaintext or encrypted");
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Fabric>> OpenFabric(std::optional<Store>& store) {
  Records records;
  if (!FLAGS_state.empty()) {
    WEFT_ASSIGN_OR_RETURN(store, Store::Open(FLAGS_state));
    WEFT_ASSIGN_OR_RETURN(records, store->ReadAll());
  }
  const Time now = Clock::now();
  auto fabric = std::make_unique<Fabric>(
      Ledger{
          [&](const Records& change) { return store ? store->Commit(change) : absl::OkStatus(); },
          std::chrono::system_clock::now().time_since_epoch() - now.time_since_epoch()},
      FLAGS_start_psn >= 0 ? std::optional<uint32_t>(FLAGS_start_psn) : std::nullopt);
  std::optional<control::PodSettings> open_pod;
  if (!FLAGS_lab_pod.empty()) open_pod.emplace().set_plaintext(FLAGS_lab_pod == "plaintext");
  const absl::Status status = fabric->Start(now, records, open_pod);
  if (absl::IsDataLoss(status)) return store->Damaged(status.message());
  WEFT_RETURN_IF_ERROR(status);
  return fabric;
}

absl::Status AddListeners(grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kLongestRpcBytes);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddListeningPort("unix:" + FLAGS_socket, grpc::InsecureServerCredentials());
  if (FLAGS_listen.empty()) return absl::OkStatus();
  WEFT_ASSIGN_OR_RETURN(const Certificates ours, Certificates::Read(FLAGS_certs));
  grpc::SslServerCredentialsOptions tls(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = ours.authority;
  tls.pem_key_cert_pairs = {{ours.key, ours.own}};
  builder.AddListeningPort(FLAGS_listen, grpc::SslServerCredentials(tls));
  return absl::OkStatus();
}

// It returns only if it cannot start.
absl::Status RunFromFlags() {
  WEFT_RETURN_IF_ERROR(CheckFlags());
  umask(S_IRWXG | S_IRWXO);
  std::optional<Store> store;
  WEFT_ASSIGN_OR_RETURN(const std::unique_ptr<Fabric> fabric, OpenFabric(store));
  Controller controller(*fabric);
  ControllerService service(controller);
  const std::unique_ptr<grpc::Service> gnmi = MakeGnmiService(controller);
  std::unique_ptr<MetricsServer> metrics;
  if (!FLAGS_metrics.empty()) {
    WEFT_ASSIGN_OR_RETURN(metrics, MetricsServer::Start(FLAGS_metrics, controller));
    std::cout << "metrics on port " << metrics->port() << std::endl;
  }

  grpc::ServerBuilder builder;
  WEFT_RETURN_IF_ERROR(AddListeners(builder));
  builder.RegisterService(&service);
  builder.RegisterService(gnmi.get());
  const std::unique_ptr<grpc::ServerCompletionQueue> queue = builder.AddCompletionQueue();
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) {
    return absl::UnavailableError("cannot listen on " + FLAGS_socket +
                                  (FLAGS_listen.empty() ? "" : " and " + FLAGS_listen));
  }
  ServeStreams(service, *queue, controller);
  AnnounceReadyAndWaitForStop();
  // It ends as in a crash, but between changes. Closing the streams one by one would look like the
  // deaths of their members.
  controller.With([](Fabric& /*fabric*/, Time /*now*/) {
    unlink(FLAGS_socket.c_str());
    _exit(0);
  });
  return absl::OkStatus();
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
  gflags::SetVersionString(WEFT_VERSION);
  gflags::SetUsageMessage("keeps pods and their keys, forms groups, and notices dead members.");
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  prctl(PR_SET_DUMPABLE, 0);  // Its memory holds every key.
  weft::PrepareDaemon();
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the file's size is then an error like a full disk.
  return weft::ExitStatus("weft-controller", weft::RunFromFlags());
}
