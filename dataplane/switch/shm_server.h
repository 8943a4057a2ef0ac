#pragma once

#include <list>
#include <thread>

#include "dataplane/base/unix_socket.h"
#include "dataplane/switch/worker_loop.h"

namespace weft {

// On a thread of its own, gives the worker a shared-memory link for each process that asks for one,
// as a member with its ticket or for a capture, and takes it away when that process lets go.
class ShmServer {
 public:
  // Switches that are apart get their trunks with `trunk_ticket`.
  ShmServer(MessageSocket listener, IpAddress own_ip, size_t mtu, WorkerLoop& loop,
            std::string trunk_ticket = "");
  // The loop must still be running.
  ~ShmServer();

 private:
  struct Host {
    std::optional<MessageSocket> socket;  // Until its port takes it.
    int fd = -1;
    FileDescriptor process;
    bool is_capture = false;
    uint32_t id = 0;  // Of its port or its capture.
  };

  void Serve();
  // False if the host is to be forgotten.
  bool OnEvent(Host& host);
  absl::Status Attach(Host& host);
  absl::Status StartTrunk(Host& host, IpAddress site);
  absl::Status StartCapture(Host& host, const CaptureRequest& request);

  const MessageSocket listener_;
  const IpAddress own_ip_;
  const size_t mtu_;
  const std::string trunk_ticket_;
  WorkerLoop& loop_;
  std::list<Host> hosts_;
  Event stop_;
  std::thread thread_;
};

}  // namespace weft
