#include "control/daemon/service.h"

#include "control/daemon/rights.h"

namespace weft {
namespace {

grpc::Status Answer(const absl::Status& status, control::Empty* /*reply*/) { return ToRpc(status); }

template <typename Reply>
grpc::Status Answer(absl::StatusOr<Reply> result, Reply* reply) {
  if (!result.ok()) return ToRpc(result.status());
  *reply = *std::move(result);
  return grpc::Status::OK;
}

template <typename Reply, typename Body>
grpc::Status ForOperator(const grpc::ServerContext* context, Reply* reply, Body body) {
  const grpc::Status allowed = Require(*context, {kOperator});
  return allowed.ok() ? Answer(body(), reply) : allowed;
}

}  // namespace

grpc::Status ControllerService::ReportExit(Context* context, const control::RankExit* exit,
                                           control::Empty* reply) {
  if (grpc::Status allowed = Require(*context, {kMember, kOperator}); !allowed.ok()) return allowed;
  return Answer(controller_.With([&](Fabric& fabric, Time now) {
    return fabric.OnRankExit(now, *exit, IsOwner(*context));
  }),
                reply);
}

grpc::Status ControllerService::GetStatus(Context* context, const control::Empty* /*request*/,
                                          control::FabricStatus* reply) {
  return ForOperator(context, reply,
                     [&] { return absl::StatusOr<control::FabricStatus>(controller_.Status()); });
}

grpc::Status ControllerService::GetPods(Context* context, const control::PodName* pod,
                                        control::Pods* reply) {
  return ForOperator(context, reply, [&] { return controller_.GetPods(pod->name()); });
}

grpc::Status ControllerService::ChangePods(Context* context, const control::PodChanges* changes,
                                           control::Empty* reply) {
  return ForOperator(context, reply, [&] { return controller_.ChangePods(*changes); });
}

grpc::Status ControllerService::IssueToken(Context* context, const control::PodName* pod,
                                           control::IssuedToken* reply) {
  return ForOperator(context, reply, [&] {
    return controller_.With(
        [&](Fabric& fabric, Time now) { return fabric.IssueToken(now, pod->name()); });
  });
}

grpc::Status ControllerService::Expel(Context* context, const control::Expulsion* expulsion,
                                      control::Empty* reply) {
  return ForOperator(context, reply, [&] { return controller_.Expel(*expulsion); });
}

grpc::Status ControllerService::RotateKey(Context* context, const control::PodName* pod,
                                          control::Pod::Key* reply) {
  return ForOperator(context, reply, [&] { return controller_.RotateKey(pod->name()); });
}

}  // namespace weft
