#pragma once

#include <bitset>
#include <memory>
#include <variant>

#include "dataplane/base/unix_socket.h"
#include "dataplane/port/capture_record.h"
#include "dataplane/port/port.h"
#include "dataplane/port/shm_layout.h"
#include "dataplane/port/shm_pool.h"

namespace weft {

struct LinkRequest {
  IpAddress ip;
  std::string ticket;  // What the controller gave the member at that address.
};

// One end of a link between two processes. It trusts nothing that the other end writes.
//
// The socket that carried the memory is also the doorbell. Unlike a shared eventfd, the peer cannot
// make it block, and it tells when the peer has gone.
class ShmPort final : public Port, public BufferOwner {
 public:
  static constexpr Duration kAttachTimeout = std::chrono::seconds(30);

  // The host's end: asks the switch that listens at `path` for a link.
  static absl::StatusOr<std::unique_ptr<ShmPort>> Attach(const std::string& path, IpAddress ip,
                                                         const std::string& ticket, size_t mtu,
                                                         Duration timeout = kAttachTimeout);
  // Asks for a link that brings the CaptureRecords of one of the switch's ports.
  static absl::StatusOr<std::unique_ptr<ShmPort>> Attach(const std::string& path,
                                                         const CaptureRequest& capture);
  // The switch's end: reads what is asked for, then makes its link. With no `pool`, the link is all
  // that the two share.
  static absl::StatusOr<std::variant<LinkRequest, CaptureRequest>> ReadRequest(
      const MessageSocket& socket);
  static absl::StatusOr<std::unique_ptr<ShmPort>> Grant(MessageSocket socket, IpAddress own_ip,
                                                        size_t mtu, std::shared_ptr<ShmPool> pool);
  ~ShmPort() override;

  size_t Receive(std::span<Packet> packets) override;
  void Send(std::span<const Frame> frames) override;
  size_t SendRoom() override;
  double Backlog() const override;
  bool PrepareToSleep() override;
  int wake_fd() const override { return peer_gone_ ? -1 : socket_.fd(); }
  void OnWake(bool fd_was_ready) override;
  bool far_end_gone() const override { return peer_gone_; }
  size_t lent() const override { return received_ - returned_; }
  void Release(void* token) override;

 private:
  enum class Side { kHost, kSwitch };
  ShmPort(Side side, MessageSocket socket, Mapping memory, IpAddress ip, size_t mtu);
  static absl::StatusOr<std::unique_ptr<ShmPort>> Ask(const std::string& path,
                                                      const std::string& request,
                                                      absl::StatusCode refused, IpAddress ip,
                                                      size_t mtu, Duration timeout);
  // The descriptor this far beyond the last one received, if it has been written.
  std::optional<shm::Descriptor> Peek(uint32_t ahead = 0) const;
  bool IsValid(shm::Descriptor descriptor) const;
  void Reclaim();
  // Returns whether it used the buffer, or one of the pool.
  bool Fill(uint16_t buffer, const Frame& frame);

  MessageSocket socket_;
  Mapping memory_;
  shm::Direction& in_;
  shm::Direction& out_;
  bool peer_gone_ = false;
  std::optional<Mapping> far_pool_;           // At the host's end.
  std::shared_ptr<ShmPool> pool_;             // At the switch's end.
  std::array<Packet, shm::kBuffers> shared_;  // The payloads of the frames in flight.

  // Our own places in the four rings.
  uint32_t received_ = 0;
  uint32_t returned_ = 0;
  uint32_t sent_ = 0;
  uint32_t reclaimed_ = 0;
  std::vector<uint16_t> free_;  // The one freed last goes first, while it is cached.
  std::bitset<shm::kBuffers> in_flight_;
};

}  // namespace weft
