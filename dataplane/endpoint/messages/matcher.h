#pragma once

#include <absl/container/flat_hash_map.h>

#include <list>

#include "dataplane/endpoint/messages/initiator.h"

namespace weft {

// Pairs sends with receives, whichever comes first, each in the order of its coming.
class Matcher {
 public:
  // A send, as its first packet to arrive describes it.
  struct Send {
    EndpointAddress from;
    bool tagged = false;
    bool other_job = false;
    uint64_t tag = 0;
    uint32_t length = 0;
    std::optional<uint32_t> token;  // The initiator's, if it can be deferred.
    std::optional<uint64_t> immediate;
  };

  // Where the data of one send goes. It lives until Finish or Cancel.
  struct Landing {
    Send send;
    MutableBytes bytes;                   // It may be shorter than the send.
    std::optional<weft_request> receive;  // Empty while the send is unexpected.
    std::vector<uint8_t> copy;            // Of an unexpected send.
    bool unexpected = false;
    bool whole = false;
  };
  using Ticket = std::list<Landing>::iterator;

  struct Placement {
    enum Kind { kLanding, kDeferred, kNoRoom } kind;
    Ticket ticket;  // Of a landing.
  };

  Matcher(Completions& completions, Initiator& initiator)
      : completions_(completions), initiator_(initiator) {}

  // These are for a valid receive with room among the completions. The first takes an unexpected
  // send, and is false if there is none.
  bool TakeUnexpected(const weft_request& receive);
  void Queue(const weft_request& receive);

  Placement Place(const Send& send);
  // For the second coming of a deferred send. Empty if nothing waits for it.
  std::optional<Ticket> PlaceRestarted(EndpointAddress from, uint32_t target_token,
                                       uint32_t length);
  void Finish(Ticket ticket);
  void Cancel(Ticket ticket, Failure failure);
  void CancelRestart(uint32_t target_token, Failure failure);

  // The peers whose deferred sends we have asked for.
  std::vector<EndpointAddress> AwaitedPeers() const;
  // Forgets the deferred sends of a peer, which will never send them.
  void CancelDeferred(EndpointAddress peer, Failure failure);
  // Of the receives that name `peer`, which may be WEFT_ANY_PEER; or of all.
  void CancelReceives(std::optional<weft_address> peer, Failure failure);
  bool awaits_restarts() const { return !restarts_.empty(); }

 private:
  std::list<weft_request>& QueueOf(bool tagged) { return tagged ? tagged_ : untagged_; }
  Ticket Add(std::list<Landing>& list, const Send& send);
  void AskForRestart(Ticket ticket);
  void Erase(Ticket ticket);

  Completions& completions_;
  Initiator& initiator_;
  std::list<weft_request> untagged_;
  std::list<weft_request> tagged_;
  std::list<Landing> unmatched_;
  std::list<Landing> matched_;
  // Nodes that are kept for use again, so that a steady flow of messages allocates nothing.
  std::list<weft_request> spare_receives_;
  std::list<Landing> spare_landings_;
  std::map<uint32_t, Ticket> restarts_;  // By our token.
  uint32_t last_token_ = 0;
  size_t copied_bytes_ = 0;
};

}  // namespace weft
