#pragma once

#include <stdexcept>

#include "dataplane/endpoint/message_host.h"
#include "dataplane/endpoint/messages/checks.h"
#include "tests/simulation/network.h"

namespace weft::test {

inline constexpr uint32_t kJob = 7;

// An endpoint for messages, which keeps its completions or hands them to `on_completion`.
class MessageNode final : public Node {
 public:
  MessageNode(const TransportConfig& transport, const Messenger::Config& config, Port& port)
      : host_(transport, config, port) {}
  MessageNode(Network& network, EndpointAddress own, Messenger::Config config = {{kJob, 1024}},
              uint32_t sdi = 0)
      : port_(network.MakePort(own.ip)),
        host_({.address = own, .seed = network.random()(), .sdi = sdi, .incarnation = own.ip.value},
              (config.seed = network.random()(), config), *port_) {
    network.Attach(own.ip, *port_, *this);
  }

  void Post(const weft_request& request) {
    const absl::Status status = CheckRequest(request, messenger().config().target.payload_bytes);
    if (!status.ok() || !messenger().HasRoomFor(request))
      throw std::invalid_argument(status.ToString());
    messenger().Post(request);
  }

  bool RunOnce(Time now) override {
    const bool worked = host_.RunOnce(now);
    for (weft_completion done; polls && messenger().TakeCompletions({&done, 1}) == 1;) {
      on_completion ? on_completion(done) : completions.push_back(done);
    }
    return worked;
  }
  Time NextDeadline() const override {
    return polls && host_.messenger().has_completions() ? Time() : host_.NextDeadline();
  }
  void OnStall(Time now) override { host_.station().endpoint().OnStall(now); }

  Messenger& messenger() { return host_.messenger(); }
  Station& station() { return host_.station(); }
  weft_address address() { return ToHandle(station().transport().address); }

  bool polls = true;
  std::function<void(const weft_completion&)> on_completion;
  std::vector<weft_completion> completions;

 private:
  std::unique_ptr<SimPort> port_;
  MessageHost host_;
};

}  // namespace weft::test
