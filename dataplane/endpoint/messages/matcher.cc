#include "dataplane/endpoint/messages/matcher.h"

#include <algorithm>

namespace weft {
namespace {

constexpr size_t kMostUnexpectedSends = 4096;
constexpr size_t kMostUnexpectedBytes = size_t{16} << 20;

bool Matches(const weft_request& receive, const Matcher::Send& send) {
  if (receive.peer != WEFT_ANY_PEER && receive.peer != ToHandle(send.from)) return false;
  if (receive.verb == WEFT_RECEIVE) return !send.tagged;
  return send.tagged && ((receive.tag ^ send.tag) & ~receive.ignore) == 0;
}

MutableBytes RoomFor(const Matcher::Send& send, const weft_request& receive) {
  return {static_cast<uint8_t*>(receive.buffer), std::min<size_t>(send.length, receive.length)};
}

template <typename T>
typename std::list<T>::iterator MoveSpare(std::list<T>& spare, std::list<T>& to) {
  if (spare.empty()) return to.emplace(to.end());
  to.splice(to.end(), spare, spare.begin());
  return std::prev(to.end());
}

}  // namespace

void Matcher::Queue(const weft_request& receive) {
  *MoveSpare(spare_receives_, QueueOf(receive.verb == WEFT_TAGGED_RECEIVE)) = receive;
}

bool Matcher::TakeUnexpected(const weft_request& receive) {
  const auto ticket = std::ranges::find_if(
      unmatched_, [&](const Landing& landing) { return Matches(receive, landing.send); });
  if (ticket == unmatched_.end()) return false;
  ticket->receive = receive;
  matched_.splice(matched_.end(), unmatched_, ticket);
  if (ticket->send.token) {
    AskForRestart(ticket);
  } else if (ticket->whole) {
    Finish(ticket);
  }
  return true;
}

void Matcher::AskForRestart(Ticket ticket) {
  ticket->unexpected = false;
  ticket->bytes = RoomFor(ticket->send, *ticket->receive);
  do {
    ++last_token_;
  } while (last_token_ == 0 || !restarts_.try_emplace(last_token_, ticket).second);
  const Restart restart{*ticket->send.token, last_token_,
                        static_cast<uint32_t>(ticket->bytes.size())};
  if (!initiator_.PostReadyToRestart(ticket->send.from, ticket->send.other_job, restart)) {
    CancelRestart(last_token_, {WEFT_ERR_NO_ROOM, "too many deferred sends are being asked for"});
  }
}

Matcher::Ticket Matcher::Add(std::list<Landing>& list, const Send& send) {
  const auto ticket = MoveSpare(spare_landings_, list);
  ticket->send = send;
  ticket->receive.reset();
  ticket->unexpected = ticket->whole = false;
  return ticket;
}

Matcher::Placement Matcher::Place(const Send& send) {
  std::list<weft_request>& queue = QueueOf(send.tagged);
  const auto receive = std::ranges::find_if(
      queue, [&](const weft_request& posted) { return Matches(posted, send); });
  if (receive != queue.end()) {
    const auto ticket = Add(matched_, send);
    ticket->bytes = RoomFor(send, *receive);
    ticket->receive = *receive;
    spare_receives_.splice(spare_receives_.begin(), queue, receive);
    return {Placement::kLanding, ticket};
  }
  const size_t bytes = send.token ? 0 : send.length;
  if (unmatched_.size() == kMostUnexpectedSends || bytes > kMostUnexpectedBytes - copied_bytes_) {
    return {Placement::kNoRoom};
  }
  const auto ticket = Add(unmatched_, send);
  ticket->unexpected = true;
  ticket->copy.resize(bytes);
  ticket->bytes = ticket->copy;
  copied_bytes_ += bytes;
  return {send.token ? Placement::kDeferred : Placement::kLanding, ticket};
}

std::optional<Matcher::Ticket> Matcher::PlaceRestarted(EndpointAddress from, uint32_t target_token,
                                                       uint32_t length) {
  const auto found = restarts_.find(target_token);
  if (found == restarts_.end() || found->second->send.from != from ||
      found->second->bytes.size() != length) {
    return std::nullopt;
  }
  return restarts_.extract(found).mapped();
}

void Matcher::Finish(Ticket ticket) {
  ticket->whole = true;
  if (!ticket->receive) return;
  const Send& send = ticket->send;
  const MutableBytes room = RoomFor(send, *ticket->receive);
  if (ticket->unexpected) std::copy_n(ticket->copy.begin(), room.size(), room.begin());
  const bool fits = room.size() == send.length;
  completions_.Add({.context = ticket->receive->context,
                    .verb = ticket->receive->verb,
                    .result = fits ? WEFT_OK : WEFT_ERR_TRUNCATED,
                    .error = fits ? nullptr : "the message is longer than the receive's buffer",
                    .peer = ToHandle(send.from),
                    .length = room.size(),
                    .tag = send.tag,
                    .immediate = send.immediate.value_or(0),
                    .flags = FlagIf(send.immediate.has_value(), WEFT_IMMEDIATE)});
  Erase(ticket);
}

void Matcher::Cancel(Ticket ticket, Failure failure) {
  if (ticket->receive) {
    ticket->receive->peer = ToHandle(ticket->send.from);
    completions_.Fail(*ticket->receive, failure);
  }
  Erase(ticket);
}

void Matcher::Erase(Ticket ticket) {
  copied_bytes_ -= ticket->copy.size();
  ticket->copy = std::vector<uint8_t>();
  spare_landings_.splice(spare_landings_.begin(), ticket->receive ? matched_ : unmatched_, ticket);
}

void Matcher::CancelRestart(uint32_t target_token, Failure failure) {
  if (const auto node = restarts_.extract(target_token)) Cancel(node.mapped(), failure);
}

std::vector<EndpointAddress> Matcher::AwaitedPeers() const {
  std::vector<EndpointAddress> peers;
  for (const auto& [token, ticket] : restarts_) peers.push_back(ticket->send.from);
  return peers;
}

void Matcher::CancelDeferred(EndpointAddress peer, Failure failure) {
  std::erase_if(restarts_, [&](const auto& restart) {
    if (restart.second->send.from != peer) return false;
    Cancel(restart.second, failure);
    return true;
  });
  unmatched_.remove_if(
      [&](const Landing& landing) { return landing.send.from == peer && landing.send.token; });
}

void Matcher::CancelReceives(std::optional<weft_address> peer, Failure failure) {
  for (const bool tagged : {false, true}) {
    QueueOf(tagged).remove_if([&](const weft_request& receive) {
      const bool named = receive.peer == peer.value_or(receive.peer);
      if (named) completions_.Fail(receive, failure);
      return named;
    });
  }
}

}  // namespace weft
