#pragma once

#include "control/daemon/controller.h"
#include "proto/control.grpc.pb.h"

namespace weft {

// The calls of control.proto. Streams serves the two streams.
class ControllerService final
    : public control::Controller::WithAsyncMethod_Member<
          control::Controller::WithAsyncMethod_Switch<control::Controller::Service>> {
 public:
  explicit ControllerService(Controller& controller) : controller_(controller) {}

 private:
  using Context = grpc::ServerContext;

  grpc::Status ReportExit(Context* context, const control::RankExit* exit,
                          control::Empty* reply) override;
  grpc::Status GetStatus(Context* context, const control::Empty* request,
                         control::FabricStatus* reply) override;
  grpc::Status GetPods(Context* context, const control::PodName* pod,
                       control::Pods* reply) override;
  grpc::Status ChangePods(Context* context, const control::PodChanges* changes,
                          control::Empty* reply) override;
  grpc::Status IssueToken(Context* context, const control::PodName* pod,
                          control::IssuedToken* reply) override;
  grpc::Status Expel(Context* context, const control::Expulsion* expulsion,
                     control::Empty* reply) override;
  grpc::Status RotateKey(Context* context, const control::PodName* pod,
                         control::Pod::Key* reply) override;

  weft::Controller& controller_;
};

}  // namespace weft
