#pragma once

#include <map>
#include <mutex>

#include "control/agent/connect.h"
#include "dataplane/base/unix_socket.h"

namespace weft {

// Carries one rank's messages to the controller and back. Once the rank's group has formed, it
// finds a restarted controller and tells it again what it must know.
class Relay {
 public:
  Relay(std::string controller, const MessageSocket& rank)
      : controller_(std::move(controller)), rank_(rank) {}

  // On a thread of its own. Returns when there is no more to do.
  void Run();

  // These two are for what comes from the rank.
  void Send(const control::MemberUp& message);
  void OnRankGone();

 private:
  using Stream = grpc::ClientReaderWriter<control::MemberUp, control::MemberDown>;

  // OK if the controller heard the rank's last word.
  absl::Status Converse();
  void PassDown(control::MemberDown& message);

  const std::string controller_;
  const MessageSocket& rank_;
  control::MemberUp resume_;
  bool formed_ = false;
  bool heard_ = false;  // Anything at all, from this controller.
  Event rank_gone_;

  std::mutex mutex_;
  Stream* stream_ = nullptr;
  // The latest of each kind of message that a controller has to hear, in the order to tell them.
  std::map<int, control::MemberUp> standing_;
  bool finished_ = false;
};

}  // namespace weft
