#pragma once

#include <deque>
#include <map>

#include "dataplane/endpoint/messages/completions.h"
#include "dataplane/endpoint/messages/operation.h"
#include "dataplane/transport/endpoint.h"

namespace weft {

// Turns requests into packets, peer by peer and mode by mode, and their answers into completions.
class Initiator {
 public:
  // A ready-to-restart message that did not reach its send.
  struct FailedRestart {
    uint32_t target_token = 0;
    Failure failure;
  };

  Initiator(Endpoint& endpoint, Completions& completions, uint32_t job_id, uint32_t payload_bytes,
            uint64_t seed);

  // The request must be valid, and have room among the completions.
  void Post(const weft_request& request);
  // False if too many wait.
  bool PostReadyToRestart(EndpointAddress to, bool other_job, Restart restart);
  std::vector<FailedRestart> TakeFailedRestarts() { return std::exchange(failed_restarts_, {}); }
  bool has_failed_restarts() const { return !failed_restarts_.empty(); }

  // False if it names no send of ours.
  bool OnReadyToRestart(EndpointAddress from, Restart restart);
  MaybeDrop OnReadData(EndpointAddress from, const SesResponse& response, Bytes data);

  // Hands the transport what it has room for. Call before polling that.
  void Pump(Time now);
  Time NextDeadline() const;

  // The peers that have had work, and made no progress, in each of the last `sweeps` calls.
  std::vector<EndpointAddress> Sweep(int sweeps);
  // Fails every request to the peer, and lets go of its channels.
  void Fail(EndpointAddress peer, Failure failure);
  bool busy() const { return free_.size() < slots_.size(); }

 private:
  struct Destination;

  class Slot final : public Waiter {
   public:
    Slot(Initiator& owner, uint16_t id) : token(id), owner_(owner) {}
    void OnResponse(Time now, const SesRequest& request, const SesResponse* response,
                    Bytes data) override;
    void OnFatalNack(NackCode code) override;

    Operation operation;
    Destination* to = nullptr;  // Null while the slot is free.
    uint32_t token;             // Its id, below a count of its uses.
    int tries = 0;
    bool awaits_restart = false;

   private:
    Initiator& owner_;
  };

  // One mode's way to one peer. A message is handed over in full before the next starts.
  struct Lane {
    std::optional<Channel> channel;
    std::deque<Slot*> queue;
    size_t packets = 0;  // Unanswered.
    size_t bytes = 0;    // Of those, and of reads whose data has not come.
    size_t read_bytes = 0;
  };

  struct Destination {
    EndpointAddress address;
    std::array<Lane, 4> lanes;  // By Mode.
    size_t most_bytes = 0;      // For each lane.
    size_t most_packets = 0;
    uint32_t datagram_stream = 0;
    uint32_t datagrams = 0;
    size_t operations = 0;
    int silent_sweeps = 0;
    bool awaits_pump = false;
    std::optional<NackCode> fatal_nack;
  };

  Slot& TakeSlot(EndpointAddress to);
  Slot* FindSlot(EndpointAddress from, uint16_t id);
  Operation::Identity IdentityOf(const Slot& slot) const;
  void Enqueue(Slot& slot);
  void Wake(Destination& destination);
  void WakeCrowdedOut();
  void Pump(Destination& destination);
  bool PumpLane(Destination& destination, Mode mode);
  bool HandOver(Destination& destination, Lane& lane, Slot& slot);
  void Settle(Slot& slot, uint32_t bytes);
  void Advance(Time now, Slot& slot);
  void Finish(Slot& slot, Failure failure);

  Endpoint& endpoint_;
  Completions& completions_;
  const uint32_t job_id_;
  const uint32_t payload_bytes_;
  std::minstd_rand random_;

  std::deque<Slot> slots_;  // By id, from 1.
  std::vector<Slot*> free_;
  std::map<weft_address, Destination> destinations_;
  std::vector<Destination*> to_pump_;
  std::vector<Destination*> crowded_out_;  // RUDI and UUD have one queue for all peers.
  std::multimap<Time, Slot*> retries_;     // Sends that found no receive and no room.
  std::vector<FailedRestart> failed_restarts_;
};

}  // namespace weft
