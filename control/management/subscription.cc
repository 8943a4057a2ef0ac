#include "control/management/subscription.h"

#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"

namespace weft::management {
namespace {

constexpr Duration kShortestInterval = std::chrono::milliseconds(100);
constexpr Duration kLongestInterval = std::chrono::hours(24);
constexpr Duration kTargetDefinedInterval = std::chrono::seconds(1);
constexpr int kMostUpdatesPerNotification = 1000;
constexpr size_t kMostHeldNodes = 500'000;

absl::StatusOr<Duration> ParseInterval(const char* name, uint64_t nanoseconds, Duration if_zero) {
  if (nanoseconds == 0) return if_zero;
  if (std::cmp_less(nanoseconds, kShortestInterval.count()) ||
      std::cmp_greater(nanoseconds, kLongestInterval.count())) {
    return BadInput(name, " is ", nanoseconds, " ns, and must be 0 or from 100 ms to 24 hours");
  }
  return Duration(nanoseconds);
}

// Keeps to the beat, but does not make up for beats that were missed.
Time NextAfter(Time due, Duration period, Time now) {
  return due + period > now ? due + period : now + period;
}

}  // namespace

absl::StatusOr<Subscriptions> Subscriptions::Parse(const gnmi::SubscriptionList& list) {
  if (!gnmi::SubscriptionList::Mode_IsValid(list.mode())) {
    return BadInput("the mode must be STREAM, ONCE or POLL");
  }
  if (list.subscription().empty()) return BadInput("the list has no subscription");
  WEFT_ASSIGN_OR_RETURN(const ModelSet allowed, CheckSupported(list.encoding(), list.use_models()));
  Subscriptions subscriptions;
  subscriptions.prefix_ = list.prefix();
  subscriptions.encoding_ = list.encoding();
  subscriptions.stream_ = list.mode() == gnmi::SubscriptionList::STREAM;
  subscriptions.updates_only_ = list.updates_only();
  for (const gnmi::Subscription& given : list.subscription()) {
    Watch& watch = subscriptions.watches_.emplace_back();
    WEFT_ASSIGN_OR_RETURN(watch.query, Query::Parse(list.prefix(), given.path()));
    if (subscriptions.stream_) WEFT_RETURN_IF_ERROR(ParseTiming(given, watch));
    subscriptions.models_ |= watch.query.models() & allowed;
  }
  return subscriptions;
}

absl::Status Subscriptions::ParseTiming(const gnmi::Subscription& given, Watch& watch) {
  if (!gnmi::SubscriptionMode_IsValid(given.mode())) {
    return BadInput("a subscription's mode must be TARGET_DEFINED, ON_CHANGE or SAMPLE");
  }
  WEFT_ASSIGN_OR_RETURN(
      watch.period,
      ParseInterval(
          "sample_interval", given.mode() == gnmi::ON_CHANGE ? 0 : given.sample_interval(),
          given.mode() == gnmi::TARGET_DEFINED ? kTargetDefinedInterval : kShortestInterval));
  watch.only_changes = given.mode() != gnmi::SAMPLE || given.suppress_redundant();
  if (!watch.only_changes) return absl::OkStatus();
  WEFT_ASSIGN_OR_RETURN(watch.heartbeat,
                        ParseInterval("heartbeat_interval", given.heartbeat_interval(), {}));
  return absl::OkStatus();
}

Time Subscriptions::NextDeadline() const {
  Time deadline = kNever;
  for (const Watch& watch : watches_) {
    deadline = std::min({deadline, watch.next_sample, watch.next_heartbeat});
  }
  return deadline;
}

absl::Status Subscriptions::Report(const Sample& sample, const Send& send) {
  const Time now = sample.time;
  const bool first = std::exchange(first_, false);
  const bool silent = updates_only_ && (first || !stream_);
  const Send discard = [](const gnmi::Notification& /*unwanted*/) {};
  size_t held_nodes = 0;
  for (Watch& watch : watches_) {
    if (first) watch.next_sample = now;
    if (first && watch.heartbeat > Duration()) watch.next_heartbeat = now;
    const bool sample_due = now >= watch.next_sample;
    const bool heartbeat_due = now >= watch.next_heartbeat;
    if (sample_due) watch.next_sample = NextAfter(watch.next_sample, watch.period, now);
    if (heartbeat_due) watch.next_heartbeat = NextAfter(watch.next_heartbeat, watch.heartbeat, now);
    if (sample_due || heartbeat_due) {
      Report(sample, heartbeat_due || !watch.only_changes, watch, silent ? discard : send);
    }
    held_nodes += watch.held_nodes;
    if (held_nodes > kMostHeldNodes) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the paths of one subscription may cover at most ", kMostHeldNodes, " nodes"));
    }
  }
  return absl::OkStatus();
}

void Subscriptions::Report(const Sample& sample, bool unchanged_too, Watch& watch,
                           const Send& send) const {
  const gnmi::Notification empty = NewNotification(prefix_, watch.query, sample.timestamp);
  gnmi::Notification batch = empty;
  const auto send_if_at_least = [&](int size) {
    if (batch.update_size() + batch.delete__size() >= size) send(std::exchange(batch, empty));
  };
  const auto updated = [&](const Location& location, const Node& leaf) {
    AddUpdate(location, leaf, encoding_, batch);
    send_if_at_least(kMostUpdatesPerNotification);
  };
  const auto deleted = [&](const Location& location) {
    AddDelete(location, batch);
    send_if_at_least(kMostUpdatesPerNotification);
  };

  std::map<Location, Node> unseen = std::exchange(watch.held, {});
  watch.held_nodes = 0;
  for (Query::Match& match : watch.query.Select(sample.tree)) {
    const auto before = unseen.extract(match.location);
    VisitChanges(before ? &before.mapped() : nullptr, *match.node, match.location,
                 {updated, deleted, unchanged_too});
    watch.held_nodes += match.node->CountNodes();
    watch.held.emplace(std::move(match.location), *match.node);
  }
  for (const auto& [location, node] : unseen) deleted(location);
  send_if_at_least(1);
}

}  // namespace weft::management
