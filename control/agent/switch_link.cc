#include "control/agent/switch_link.h"

#include <future>
#include <iostream>
#include <optional>
#include <thread>

#include "control/agent/backoff.h"
#include "control/agent/connect.h"
#include "dataplane/base/status.h"
#include "proto/error.h"

namespace weft {
namespace {

class GrpcSwitchLink final : public SwitchLink {
 public:
  GrpcSwitchLink(std::string controller, Client& client)
      : controller_(std::move(controller)), client_(client) {}

  ~GrpcSwitchLink() override {
    stop_.Signal();
    const std::lock_guard lock(context_mutex_);
    stopping_ = true;
    if (context_ != nullptr) context_->TryCancel();
  }

  absl::Status Start() {
    std::future<absl::Status> first = first_answer_->get_future();
    commands_ = std::jthread([this] { KeepConnected(); });
    news_ = std::jthread([this] { PassNews(); });
    return first.get();
  }

 private:
  using Stream = grpc::ClientReaderWriter<control::SwitchUp, control::SwitchDown>;

  void KeepConnected() {
    const Time give_up = Clock::now() + std::chrono::seconds(5);
    for (std::string last_problem; true; backoff_.Pause(stop_)) {
      grpc::ClientContext context;
      if (!Watch(&context)) return;
      const absl::Status status = Converse(context);
      if (!Watch(nullptr)) return;
      // The two daemons may have been started together.
      if (first_answer_ && (!absl::IsUnavailable(status) || Clock::now() > give_up))
        return first_answer_->set_value(status);
      if (!absl::IsUnavailable(status) &&
          std::exchange(last_problem, status.ToString()) != status.ToString())
        std::cerr << "weft-switch: " << status.message() << std::endl;
    }
  }

  // False once we are stopping.
  bool Watch(grpc::ClientContext* context) {
    const std::lock_guard lock(context_mutex_);
    context_ = context;
    return !stopping_;
  }

  absl::Status Converse(grpc::ClientContext& context) {
    WEFT_ASSIGN_OR_RETURN(const auto stub, ControllerAt(controller_));
    const std::unique_ptr<Stream> stream = stub->Switch(&context);
    std::unique_lock lock(client_mutex_);
    control::SwitchUp greeting;
    *greeting.mutable_hello() = client_.Introduce();
    stream->Write(greeting);
    absl::Status refusal;
    lock.unlock();
    for (control::SwitchDown command; stream->Read(&command); lock.unlock()) {
      refusal = ToStatus(command.welcome().error());
      if (!refusal.ok()) break;
      lock.lock();
      stream_ = stream.get();
      Send(client_.Obey(command));
      if (command.has_welcome()) OnWelcome();
    }
    lock.lock();
    stream_ = nullptr;
    stream->WritesDone();
    refusal.Update(FromRpc(stream->Finish(), controller_));
    return refusal;
  }

  void OnWelcome() {
    backoff_.Reset();
    if (first_answer_) std::exchange(first_answer_, std::nullopt)->set_value(absl::OkStatus());
  }

  void PassNews() {
    while (true) {
      std::array<pollfd, 2> watched = {{{stop_.fd(), POLLIN}, {client_.news_fd(), POLLIN}}};
      SleepUntil(kNever, watched);
      if (watched[0].revents != 0) return;
      const std::lock_guard lock(client_mutex_);
      Send(client_.TakeNews());
    }
  }

  void Send(const std::vector<control::SwitchUp>& messages) {
    for (const control::SwitchUp& message : messages) {
      if (stream_ != nullptr) stream_->Write(message);
    }
  }

  const std::string controller_;
  Client& client_;
  Backoff backoff_;
  std::optional<std::promise<absl::Status>> first_answer_{std::in_place};
  Event stop_;

  std::mutex context_mutex_;
  grpc::ClientContext* context_ = nullptr;
  bool stopping_ = false;
  std::mutex client_mutex_;
  Stream* stream_ = nullptr;  // Once we are welcome.

  std::jthread commands_;
  std::jthread news_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<SwitchLink>> SwitchLink::Connect(const std::string& controller,
                                                                Client& client) {
  auto link = std::make_unique<GrpcSwitchLink>(controller, client);
  WEFT_RETURN_IF_ERROR(link->Start());
  return link;
}

}  // namespace weft
