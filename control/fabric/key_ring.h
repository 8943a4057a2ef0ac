#pragma once

#include <absl/status/statusor.h>

#include <set>

#include "control/fabric/ledger.h"
#include "control/fabric/stored.pb.h"
#include "proto/control.pb.h"

namespace weft {

// The two key slots of one pod, and their rotation: every holder accepts the next key, then sends
// with it, then forgets the last. Each step is stored before any holder hears of it.
//
// A step waits for the holders only so that no packet is dropped. One that does not answer is left
// behind and gets the latest keys when it does, and the transport resends what it missed.
class KeyRing {
 public:
  using Holder = uint64_t;  // A member's id, kSwitch, or one from Group::kFirstSpine up.
  static constexpr Holder kSwitch = 0;

  static stored::Keys First(int64_t unix_ms);
  // `pod` and `ledger` must outlive it.
  KeyRing(Time now, const stored::Pod& pod, stored::Keys state, const Ledger& ledger);

  void Add(Time now, Holder holder);
  void Remove(Holder holder);
  void OnNews(Time now, Holder holder, const control::KeyNews& news);
  void OnNewSettings(Time now);

  // Asks for a key that no present holder has seen, and stores `also` in the same change. Returns
  // its generation.
  absl::StatusOr<uint64_t> Rotate(Records also);
  // Empty while that generation is on its way. OK once all older ones are out of use.
  std::optional<absl::Status> Outcome(uint64_t generation) const;

  // `grace` is how long a packet can be on its way.
  void OnTime(Time now, Duration grace);
  Time NextDeadline() const;

  // Those who must now be sent Message().
  std::set<Holder> TakeStale() { return std::exchange(stale_, {}); }
  uint64_t version() const;
  control::Keys Message() const;
  control::Pod::Key Status() const;

 private:
  stored::Keys NextState(Time now) const;
  absl::Status Store(const stored::Keys& state, Records also);
  void Publish(Time now);
  void Schedule(Time now);

  const stored::Pod& pod_;
  const Ledger& ledger_;
  stored::Keys state_;
  uint64_t settled_generation_ = 0;
  std::optional<uint64_t> worn_;  // The last generation that a holder has used up.
  absl::Status failure_;

  std::set<Holder> holders_;
  std::set<Holder> stale_;
  std::set<Holder> awaited_;
  std::set<Holder> left_behind_;
  Time patience_ends_;
  Time rest_ends_;  // Of the grace, or of the wait after a failure.
  bool rested_ = false;
  Time due_ = kNever;
};

}  // namespace weft
