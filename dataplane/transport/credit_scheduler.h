#pragma once

#include <deque>

#include "dataplane/base/pacer.h"
#include "dataplane/transport/config.h"

namespace weft {

class Peer;

// What a receiver keeps about one congestion context of one sender.
struct CreditAccount {
  Peer* peer = nullptr;
  uint8_t ccc_id = 0;
  uint16_t sender_pdc = 0;  // Where to send its credit.
  bool unreported = false;

  // Counters, unwrapped.
  int64_t target = 0;
  int64_t granted = 0;
  bool is_active = false;
  bool is_idle = false;
};

// The receiver's half of RCCC: it shares the rate of its link among the senders, in turn.
class CreditScheduler {
 public:
  explicit CreditScheduler(const TransportConfig& config);

  // The account must not move until its peer is forgotten.
  void OnTarget(CreditAccount& account, uint32_t counter);
  // Whether a target that no CRC vouches for is one that a sender could have.
  bool IsPlausible(const CreditAccount& account, uint32_t counter) const {
    return std::abs(CounterLead(counter, account.granted)) <= 4 * window_;
  }
  void Forget(const Peer& peer);

  // The account that has just been given more, if it was time to.
  CreditAccount* Grant(Time now);
  Time NextDeadline() const {
    return active_.empty() && idle_.empty() ? kNever : pacer_.ready_at();
  }

 private:
  void Enlist(CreditAccount& account);

  const int64_t quantum_;
  const int64_t window_;
  Pacer pacer_;
  std::deque<CreditAccount*> active_;  // They want more than they were given.
  std::deque<CreditAccount*> idle_;    // They get what is spare, up to a window ahead.
};

}  // namespace weft
