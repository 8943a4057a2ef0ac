#include "dataplane/transport/credit_scheduler.h"

namespace weft {
namespace {

constexpr int64_t kPacketsPerGrant = 4;
constexpr size_t kLeastGrantBytes = 1024;
constexpr double kShareOfLink = 0.99;
// Stands for a receiver with no limit of its own, such as the aggregator.
constexpr Rate kUnlimited = Rate::Gbps(1e6);

Pacer PacerFor(const TransportConfig& config) {
  const Rate link = config.LinkRateOf(config.address.ip).value_or(kUnlimited);
  // Credit that a stall has missed is made up only as far as it causes no ECN mark.
  return Pacer(link * kShareOfLink, config.nscc.base_rtt / 5);
}

}  // namespace

CreditScheduler::CreditScheduler(const TransportConfig& config)
    : quantum_(UnitsOf(kPacketsPerGrant * static_cast<int64_t>(config.nscc.packet_bytes))),
      window_(std::max(quantum_, UnitsOf(static_cast<int64_t>(config.nscc.max_window())))),
      pacer_(PacerFor(config)) {}

void CreditScheduler::OnTarget(CreditAccount& account, uint32_t counter) {
  // No window is this large, so one end has forgotten the other. The sender's count stands.
  constexpr int32_t kImplausible = kCounterMask / 8;
  const int32_t lead = CounterLead(counter, account.granted);
  if (std::abs(lead) > kImplausible) {
    account.target = account.granted + lead;
    account.granted = account.target - window_;
  }
  account.target =
      std::max(account.target, account.granted + CounterLead(counter, account.granted));
  Enlist(account);
}

void CreditScheduler::Enlist(CreditAccount& account) {
  if (account.granted < account.target) {
    if (!std::exchange(account.is_active, true)) active_.push_back(&account);
  } else if (account.granted < account.target + window_) {
    if (!std::exchange(account.is_idle, true)) idle_.push_back(&account);
  }
}

void CreditScheduler::Forget(const Peer& peer) {
  for (auto* list : {&active_, &idle_}) {
    std::erase_if(*list, [&](const CreditAccount* account) { return account->peer == &peer; });
  }
}

CreditAccount* CreditScheduler::Grant(Time now) {
  if (now < NextDeadline()) return nullptr;
  const bool spare = active_.empty();
  std::deque<CreditAccount*>& list = spare ? idle_ : active_;
  CreditAccount& account = *list.front();
  list.pop_front();
  (spare ? account.is_idle : account.is_active) = false;

  const int64_t room = account.target + (spare ? window_ : 0) - account.granted;
  const int64_t units = std::clamp<int64_t>(room, 0, quantum_);
  account.granted += units;
  account.unreported |= units > 0;
  pacer_.Charge(now, std::max<size_t>(units * kCounterUnit, kLeastGrantBytes));
  Enlist(account);
  return &account;
}

}  // namespace weft
