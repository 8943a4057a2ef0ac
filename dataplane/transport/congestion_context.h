#pragma once

#include "dataplane/transport/credit_balance.h"
#include "dataplane/transport/nscc.h"
#include "dataplane/transport/path_selector.h"

namespace weft {

// UET's CCC: the window, the credit and the paths that some PDCs to one peer share.
struct CongestionContext {
  CongestionContext(uint8_t ccc_id, Paths scheme, const TransportConfig& config, IpAddress peer,
                    uint64_t seed)
      : id(ccc_id),
        windowed(config.uses_window()),
        nscc(config.NsccTowards(peer)),
        paths(scheme, seed, config.source_ports) {
    if (config.uses_credit()) credit.emplace(nscc.config(), config.timers);
  }

  bool CanSend() const { return (!windowed || nscc.CanSend()) && (!credit || credit->CanSend()); }

  CreditTarget AskForCredit(Time now) {
    const auto reach =
        static_cast<int64_t>(nscc.window()) + static_cast<int64_t>(nscc.config().packet_bytes);
    return {id, credit->Ask(now, windowed ? std::min(backlog, reach) : backlog)};
  }

  const uint8_t id;
  const bool windowed;
  Nscc nscc;
  PathSelector paths;
  std::optional<CreditBalance> credit;
  int64_t backlog = 0;  // Nominal bytes that wait to be sent, or sent again.
  bool base_rtt_probed = false;
};

}  // namespace weft
