#include "control/agent/operator_link.h"

#include "control/agent/connect.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

using Stub = control::Controller::Stub;

constexpr std::chrono::seconds kTimeout(10);
// It waits for the disk, the switch, and each step of two rotations.
constexpr std::chrono::seconds kTimeoutOfAChange(300);

control::PodName Named(const std::string& pod) {
  control::PodName name;
  name.set_name(pod);
  return name;
}

class GrpcOperatorLink final : public OperatorLink {
 public:
  GrpcOperatorLink(std::string address, std::unique_ptr<Stub> stub)
      : address_(std::move(address)), stub_(std::move(stub)) {}

  absl::Status ReportExit(const Exit& exit) override {
    control::RankExit report;
    report.mutable_credentials()->set_pod(exit.pod);
    report.mutable_credentials()->set_token(exit.token);
    report.set_job(exit.job);
    report.set_failed(exit.failed);
    report.set_rank(exit.rank);
    report.set_how(exit.how);
    return Call(&Stub::ReportExit, report, kTimeout).status();
  }

  absl::StatusOr<control::FabricStatus> GetStatus() override {
    return Call(&Stub::GetStatus, control::Empty(), kTimeout);
  }
  absl::StatusOr<control::Pods> GetPods(const std::string& name) override {
    return Call(&Stub::GetPods, Named(name), kTimeout);
  }
  absl::Status ChangePods(const control::PodChanges& changes) override {
    return Call(&Stub::ChangePods, changes, kTimeoutOfAChange).status();
  }
  absl::StatusOr<control::IssuedToken> IssueToken(const std::string& pod) override {
    return Call(&Stub::IssueToken, Named(pod), kTimeoutOfAChange);
  }
  absl::Status Expel(const control::Expulsion& expulsion) override {
    return Call(&Stub::Expel, expulsion, kTimeoutOfAChange).status();
  }
  absl::StatusOr<control::Pod::Key> RotateKey(const std::string& pod) override {
    return Call(&Stub::RotateKey, Named(pod), kTimeoutOfAChange);
  }

 private:
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request, std::chrono::seconds timeout) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + timeout);
    Response response;
    WEFT_RETURN_IF_ERROR(FromRpc((*stub_.*method)(&context, request, &response), address_));
    return response;
  }

  const std::string address_;
  std::unique_ptr<Stub> stub_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<OperatorLink>> OperatorLink::To(const std::string& controller) {
  WEFT_ASSIGN_OR_RETURN(auto stub, ControllerAt(controller));
  return std::make_unique<GrpcOperatorLink>(controller, std::move(stub));
}

}  // namespace weft
