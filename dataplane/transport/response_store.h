#pragma once

#include "dataplane/base/bounded_queue.h"
#include "dataplane/transport/config.h"
#include "dataplane/transport/message.h"

namespace weft {

// The packet that an ACK answers.
struct AckSubject {
  Psn psn;
  Time arrived_at;
  uint16_t entropy = 0;
  bool marked = false;
  bool retx = false;
  bool timed = false;  // Whether the ACK can serve as a sample of the RTT.
  bool has_response = false;
  SesResponse response;
};

// The guaranteed responses of one PDC, each kept until its initiator has cleared it. There is a
// place for every PSN of the window, so an atomic that has been applied can always be stored.
class ResponseStore {
 public:
  struct Stored {
    AckSubject subject;
    std::array<uint8_t, kMaxAckDataBytes> data{};
    uint8_t data_bytes = 0;
    bool held = false;
    bool guaranteed = false;  // If not, it is a default response that gets an ACK of its own.
    bool due = false;
  };

  // `reply` must fit an ACK.
  Stored& Add(Psn psn, const Reply& reply, bool guaranteed) {
    Stored& stored = At(psn);
    stored = {.subject = {.psn = psn, .has_response = true, .response = reply.header},
              .data_bytes = static_cast<uint8_t>(reply.data.size()),
              .held = true,
              .guaranteed = guaranteed};
    std::copy(reply.data.begin(), reply.data.end(), stored.data.begin());
    return stored;
  }
  Stored* Find(Psn psn) { return At(psn).held && At(psn).subject.psn == psn ? &At(psn) : nullptr; }

  bool Guarantees(Psn psn) { return Find(psn) != nullptr && At(psn).guaranteed; }

  void MakeDue(Stored& stored) {
    if (!stored.due) stored.due = due_.Push(stored.subject.psn);
  }
  // The next one that is owed an ACK, or null.
  const Stored* TakeDue() {
    while (!due_.empty()) {
      Stored* stored = Find(due_.Pop());
      if (stored != nullptr && std::exchange(stored->due, false)) return stored;
    }
    return nullptr;
  }

 private:
  Stored& At(Psn psn) { return stored_[psn.value() % stored_.size()]; }

  std::array<Stored, kDefaultMpRange> stored_;
  BoundedQueue<Psn> due_{kDefaultMpRange};
};

}  // namespace weft
