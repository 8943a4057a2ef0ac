#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "control/fabric/fabric.h"
#include "proto/control.grpc.pb.h"

namespace weft {

// Feeds RPCs and the clock to the fabric, under one lock, and sends what it has to say.
class ControllerService final : public control::Controller::Service {
 public:
  explicit ControllerService(const FabricConfig& config);
  ~ControllerService() override;

  grpc::Status Member(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<control::MemberDown, control::MemberUp>* stream) override;
  grpc::Status Switch(
      grpc::ServerContext* context,
      grpc::ServerReaderWriter<control::SwitchDown, control::SwitchUp>* stream) override;
  grpc::Status ReportExit(grpc::ServerContext* context, const control::RankExit* exit,
                          control::Empty* reply) override;
  grpc::Status GetStatus(grpc::ServerContext* context, const control::Empty* request,
                         control::FabricStatus* status) override;

 private:
  // Each stream has its own writing thread, so that a stopped process holds up nobody else.
  template <typename Down>
  struct Mailbox {
    std::deque<Down> messages;
    std::condition_variable changed;
    bool closed = false;
  };
  template <typename Down>
  using Mailboxes = std::map<StreamId, Mailbox<Down>>;

  template <typename Down, typename Up>
  grpc::Status Pump(grpc::ServerReaderWriter<Down, Up>& stream, Mailboxes<Down>& mailboxes);
  // Call with the lock held, after anything that may have changed the fabric.
  void Dispatch();
  void KeepTime();

  std::mutex mutex_;
  std::condition_variable fabric_changed_;
  Fabric fabric_;
  Mailboxes<control::MemberDown> members_;
  Mailboxes<control::SwitchDown> switches_;
  StreamId last_stream_ = 0;
  bool stopping_ = false;
  std::thread timekeeper_;
};

}  // namespace weft
