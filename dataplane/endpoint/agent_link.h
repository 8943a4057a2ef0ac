#pragma once

#include <variant>

#include "dataplane/base/unix_socket.h"
#include "dataplane/collective/group_plan.h"
#include "dataplane/endpoint/reports.h"
#include "dataplane/endpoint/settings.h"
#include "dataplane/port/port.h"
#include "dataplane/transport/keys.h"

namespace weft {

// A rank's line to the controller, through a weft-agent process of its own. The messages are
// MemberUp and MemberDown of control.proto. A send that fails shows as an End on the next receive.
class AgentLink {
 public:
  struct Attach {
    EndpointAddress aggregator;
    size_t mtu = 0;
    std::optional<IpAddress> ip;
    std::string shm_socket;
    FabricProfile profile;
    Incarnation incarnation = 0;
    std::string ticket;
    uint32_t sdi = 0;  // 0 in a plaintext pod.
  };
  // The keys come in a file of memory, so that they never lie where a core dump would find them.
  struct Keys {
    const DomainKeys& get() const { return *reinterpret_cast<const DomainKeys*>(memory->data()); }

    uint64_t version = 0;
    std::unique_ptr<Mapping> memory;
  };
  struct Formed {
    GroupPlan plan;
    size_t least_mtu = SIZE_MAX;  // Of the members.
    std::string reason;
    bool attach_again = false;
  };
  using End = GroupEnd;
  struct Halt {
    uint32_t round = 0;
    absl::Status cause;
  };
  struct Release {};
  using Notice = std::variant<Attach, Formed, End, Keys, Halt, Release>;

  static absl::StatusOr<AgentLink> Start(const std::string& controller);

  void Join(const Membership& membership, const Settings& settings) const;
  void Ready(EndpointAddress address, const PortTraits& port) const;
  void Failed(const absl::Status& cause) const;
  // Says that this version is in use or, if `worn`, that it should be replaced.
  void TellOfKeys(uint64_t version, bool worn) const;
  void Tell(const GroupReport& report) const;
  void Leave(int64_t next_chunk) const;

  // Empty if nothing has come by `deadline`.
  std::optional<Notice> Receive(Time deadline);
  // Readable when Receive has something; -1 once the agent has gone.
  int fd() const { return gone_ ? -1 : socket_.fd(); }

 private:
  explicit AgentLink(MessageSocket socket) : socket_(std::move(socket)) {}

  MessageSocket socket_;
  bool gone_ = false;
};

}  // namespace weft
