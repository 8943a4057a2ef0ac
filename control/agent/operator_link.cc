#include "control/agent/operator_link.h"

#include "control/agent/connect.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

constexpr std::chrono::seconds kTimeout(5);

class GrpcOperatorLink final : public OperatorLink {
 public:
  GrpcOperatorLink(std::string address, std::unique_ptr<control::Controller::Stub> stub)
      : address_(std::move(address)), stub_(std::move(stub)) {}

  absl::Status ReportExit(const std::string& job, int rank, const std::string& how,
                          bool failed) override {
    control::RankExit exit;
    exit.set_job(job);
    exit.set_failed(failed);
    exit.set_rank(rank);
    exit.set_how(how);
    return Call(&control::Controller::Stub::ReportExit, exit).status();
  }

  absl::StatusOr<control::FabricStatus> GetStatus() override {
    return Call(&control::Controller::Stub::GetStatus, control::Empty());
  }

 private:
  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (control::Controller::Stub::*method)(
                                    grpc::ClientContext*, const Request&, Response*),
                                const Request& request) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + kTimeout);
    Response response;
    if (!(*stub_.*method)(&context, request, &response).ok()) return Unreachable(address_);
    return response;
  }

  const std::string address_;
  std::unique_ptr<control::Controller::Stub> stub_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<OperatorLink>> OperatorLink::To(const std::string& controller) {
  WEFT_ASSIGN_OR_RETURN(auto stub, ControllerAt(controller));
  return std::make_unique<GrpcOperatorLink>(controller, std::move(stub));
}

}  // namespace weft
