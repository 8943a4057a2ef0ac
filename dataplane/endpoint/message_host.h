#pragma once

#include "dataplane/endpoint/messages/messenger.h"
#include "dataplane/endpoint/station.h"

namespace weft {

// An endpoint for messages. It does no I/O but through its port, and reads no clock.
class MessageHost {
 public:
  // `port` must outlive the host.
  MessageHost(const TransportConfig& transport, const Messenger::Config& config, Port& port)
      : station_(Messenger::Prepare(transport), port), messenger_(config, station_.endpoint()) {}

  bool RunOnce(Time now) { return station_.RunOnce(now, messenger_); }
  // Sends what has just been posted, without waiting for a turn.
  void Flush(Time now) {
    messenger_.OnTime(now);
    station_.Transmit(now);
  }
  Time NextDeadline() const { return std::min(station_.NextDeadline(), messenger_.NextDeadline()); }

  Station& station() { return station_; }
  Messenger& messenger() { return messenger_; }
  const Messenger& messenger() const { return messenger_; }

 private:
  Station station_;
  Messenger messenger_;
};

}  // namespace weft
