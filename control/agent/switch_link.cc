#include "control/agent/switch_link.h"

#include "control/agent/connect.h"
#include "dataplane/base/status.h"
#include "proto/error.h"

namespace weft {
namespace {

class GrpcSwitchLink final : public SwitchLink {
 public:
  explicit GrpcSwitchLink(std::unique_ptr<control::Controller::Stub> stub)
      : stub_(std::move(stub)), stream_(stub_->Switch(&context_)) {}

  std::optional<control::Error> Greet(const control::SwitchUp::Hello& hello) {
    control::SwitchUp greeting;
    *greeting.mutable_hello() = hello;
    control::SwitchDown answer;
    if (!stream_->Write(greeting) || !stream_->Read(&answer)) return std::nullopt;
    return answer.welcome();
  }

  void Serve(const Handler& handle) override {
    for (control::SwitchDown command; stream_->Read(&command);) {
      if (const std::optional<control::SwitchUp> answer = handle(command)) stream_->Write(*answer);
    }
  }

  void Cancel() override { context_.TryCancel(); }

 private:
  std::unique_ptr<control::Controller::Stub> stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<control::SwitchUp, control::SwitchDown>> stream_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<SwitchLink>> SwitchLink::Connect(
    const std::string& controller, const control::SwitchUp::Hello& hello) {
  WEFT_ASSIGN_OR_RETURN(auto stub, ControllerAt(controller));
  auto link = std::make_unique<GrpcSwitchLink>(std::move(stub));
  const std::optional<control::Error> welcome = link->Greet(hello);
  if (!welcome) return Unreachable(controller);
  WEFT_RETURN_IF_ERROR(ToStatus(*welcome));
  return link;
}

}  // namespace weft
