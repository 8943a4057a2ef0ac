// The two data paths of a process, which do no I/O but through their port and read no clock.
#pragma once

#include "dataplane/collective/member.h"
#include "dataplane/endpoint/messages/messenger.h"
#include "dataplane/endpoint/station.h"

namespace weft {

// A rank of a collective group.
class Host {
 public:
  struct Config {
    TransportConfig transport;
    GroupPlan plan;
    uint32_t rank = 0;
    EndpointAddress aggregator;
  };

  // `port` must outlive the host.
  Host(const Config& config, Port& port)
      : station_(config.transport, port),
        member_(
            config.plan, config.rank,
            station_.endpoint().Open(config.aggregator, config.plan.channel_options()).value()) {}

  bool RunOnce(Time now) { return station_.RunOnce(now, member_); }
  Time NextDeadline() const { return std::min(station_.NextDeadline(), member_.NextDeadline()); }

  Station& station() { return station_; }
  Member& member() { return member_; }

 private:
  Station station_;
  Member member_;
};

// An endpoint for messages.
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
