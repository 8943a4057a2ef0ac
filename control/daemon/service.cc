#include "control/daemon/service.h"

namespace weft {
namespace {

constexpr std::chrono::seconds kUsageTimeout(2);

template <typename Messages, typename Mailboxes>
void Deliver(Messages& messages, Mailboxes& mailboxes) {
  for (auto& [id, message] : messages) {
    const auto found = mailboxes.find(id);
    if (found == mailboxes.end()) continue;
    found->second.messages.push_back(std::move(message));
    found->second.changed.notify_one();
  }
}

}  // namespace

ControllerService::ControllerService(const FabricConfig& config)
    : fabric_(config), timekeeper_([this] { KeepTime(); }) {}

ControllerService::~ControllerService() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  fabric_changed_.notify_all();
  timekeeper_.join();
}

grpc::Status ControllerService::Member(
    grpc::ServerContext* /*context*/,
    grpc::ServerReaderWriter<control::MemberDown, control::MemberUp>* stream) {
  return Pump(*stream, members_);
}

grpc::Status ControllerService::Switch(
    grpc::ServerContext* /*context*/,
    grpc::ServerReaderWriter<control::SwitchDown, control::SwitchUp>* stream) {
  return Pump(*stream, switches_);
}

template <typename Down, typename Up>
grpc::Status ControllerService::Pump(grpc::ServerReaderWriter<Down, Up>& stream,
                                     Mailboxes<Down>& mailboxes) {
  std::unique_lock lock(mutex_);
  const StreamId id = ++last_stream_;
  Mailbox<Down>& mailbox = mailboxes[id];
  lock.unlock();

  std::thread writer([&] {
    std::unique_lock writer_lock(mutex_);
    while (true) {
      mailbox.changed.wait(writer_lock,
                           [&] { return mailbox.closed || !mailbox.messages.empty(); });
      if (mailbox.closed) return;
      const std::deque<Down> messages = std::exchange(mailbox.messages, {});
      writer_lock.unlock();
      for (const Down& message : messages) stream.Write(message);
      writer_lock.lock();
    }
  });
  for (Up message; stream.Read(&message);) {
    const std::lock_guard reader_lock(mutex_);
    fabric_.OnMessage(Clock::now(), id, message);
    Dispatch();
  }

  lock.lock();
  fabric_.OnStreamEnded(Clock::now(), id);
  Dispatch();
  mailbox.closed = true;
  mailbox.changed.notify_one();
  lock.unlock();
  writer.join();
  lock.lock();
  mailboxes.erase(id);
  return grpc::Status::OK;
}

grpc::Status ControllerService::ReportExit(grpc::ServerContext* /*context*/,
                                           const control::RankExit* exit,
                                           control::Empty* /*reply*/) {
  const std::lock_guard lock(mutex_);
  fabric_.OnRankExit(Clock::now(), *exit);
  Dispatch();
  return grpc::Status::OK;
}

grpc::Status ControllerService::GetStatus(grpc::ServerContext* /*context*/,
                                          const control::Empty* /*request*/,
                                          control::FabricStatus* status) {
  std::unique_lock lock(mutex_);
  fabric_.AskForUsage();
  Dispatch();
  fabric_changed_.wait_for(lock, kUsageTimeout, [&] { return fabric_.has_usage(); });
  *status = fabric_.Status();
  return grpc::Status::OK;
}

void ControllerService::Dispatch() {
  Outbox outbox = fabric_.TakeOutbox();
  Deliver(outbox.to_members, members_);
  Deliver(outbox.to_switches, switches_);
  fabric_changed_.notify_all();
}

void ControllerService::KeepTime() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    fabric_.OnTime(Clock::now());
    Dispatch();
    fabric_changed_.wait_until(lock, fabric_.NextDeadline());
  }
}

}  // namespace weft
