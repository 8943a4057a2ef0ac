#pragma once

#include <deque>
#include <map>
#include <optional>

#include "control/fabric/admission.h"
#include "control/fabric/outbox.h"

namespace weft {

// The controller's line to one weft-switch, which outlasts any one life of that.
class SwitchProcess {
 public:
  explicit SwitchProcess(Outbox& outbox) : outbox_(outbox) {}

  void Connect(StreamId stream, control::SwitchUp::Hello hello);
  void Disconnect();
  // The message goes nowhere while it is not connected.
  control::SwitchDown& Tell() { return stream_ ? outbox_.ToSwitch(*stream_) : discarded_; }

  // Returns true when it has just missed one too many.
  bool Ping();
  // Returns true if it had been silent.
  bool OnPong() { return std::exchange(missed_pings_, 0) > kMostMissedPings; }

  // Questions are numbered, and answered in order.
  void AskForUsage(uint64_t question);
  void OnUsage(control::SwitchUsage usage);
  bool Answered(uint64_t question) const { return open_.empty() || open_.front() > question; }
  control::FabricStatus::Switch Status(uint64_t question) const;

  bool connected() const { return stream_.has_value(); }
  bool IsOn(StreamId stream) const { return stream_ == stream; }
  bool answers() const { return connected() && missed_pings_ <= kMostMissedPings; }
  const control::SwitchUp::Hello& hello() const { return hello_; }
  Room capacity() const { return {hello_.slots(), hello_.buffers()}; }
  Room free() const { return capacity() - reserved; }

  Room reserved{.ranks = 0};
  // Only of a switch that is apart.
  bool attached = false;
  std::map<uint32_t, size_t> groups_by_sdi;

 private:
  // Counted, not timed, so that a stall of our own blames no switch.
  static constexpr int kMostMissedPings = 5;

  Outbox& outbox_;
  std::optional<StreamId> stream_;
  control::SwitchUp::Hello hello_;
  control::SwitchDown discarded_;
  int missed_pings_ = 0;
  std::deque<uint64_t> open_;
  std::optional<control::SwitchUsage> usage_;
};

// The switches that are apart from a lab's main process.
using Spines = std::map<uint32_t, SwitchProcess>;  // By node.

}  // namespace weft
