// What operators do to pods, and the spreading of their keys.
#include <absl/strings/str_cat.h>

#include "control/fabric/fabric.h"
#include "dataplane/base/status.h"
#include "proto/error.h"

namespace weft {

absl::Status Fabric::ChangePods(Time now, const control::PodChanges& changes) {
  WEFT_RETURN_IF_ERROR(pods_.Change(now, changes, [&](PodState& pod) { Dissolve(now, pod); }));
  for (const control::PodChanges::Change& change : changes.changes()) {
    if (PodState* pod = pods_.Find(change.name()).value_or(nullptr)) TendKeys(now, *pod);
  }
  // A quota may have grown.
  if (std::ranges::any_of(changes.changes(),
                          [](const auto& change) { return !change.has_create(); }))
    ReviewGroups(now);
  return absl::OkStatus();
}

void Fabric::Dissolve(Time now, PodState& pod) {
  Expel(now, {pod.members.begin(), pod.members.end()}, "the pod was deleted");
  while (!pod.groups.empty()) Erase(groups_.at(*pod.groups.begin()));
}

absl::StatusOr<control::IssuedToken> Fabric::IssueToken(Time now, const std::string& pod) {
  WEFT_ASSIGN_OR_RETURN(PodState * found, pods_.Find(pod));
  return pods_.IssueToken(now, *found);
}

absl::StatusOr<uint64_t> Fabric::Expel(Time now, const control::Expulsion& expulsion) {
  WEFT_ASSIGN_OR_RETURN(PodState * pod, pods_.Find(expulsion.pod()));
  std::set<uint32_t> tokens;
  for (const auto& [hash, token] : pod->tokens) {
    if (expulsion.has_all_tokens() || token.id() == expulsion.token()) tokens.insert(token.id());
  }
  std::vector<MemberId> members;
  for (const MemberId id : pod->members) {
    if (id == expulsion.member() || tokens.contains(roster_.at(id).record.token()))
      members.push_back(id);
  }
  if (tokens.empty() && members.empty() && !expulsion.has_all_tokens()) {
    return absl::NotFoundError(absl::StrCat(
        "the pod ", pod->name(), " has no ", expulsion.has_member() ? "member " : "token ",
        expulsion.has_member() ? expulsion.member() : expulsion.token()));
  }
  WEFT_ASSIGN_OR_RETURN(const uint64_t generation, pods_.Revoke(*pod, tokens));
  Expel(now, members, tokens.empty() ? "an operator did so" : "its token was revoked");
  TendKeys(now, *pod);
  return generation;
}

void Fabric::Expel(Time now, const std::vector<MemberId>& members, const std::string& why) {
  // All hear of their own fate before that of any other.
  for (const MemberId id : members) {
    *roster_.Tell(id).mutable_end()->mutable_error() =
        ToError(absl::PermissionDeniedError(absl::StrCat("this rank was removed from the pod ",
                                                         roster_.at(id).record.pod(), ": ", why)));
  }
  for (const MemberId id : members) {
    // Ranks that come next are of a new job, and not late for this one.
    ForgetName(groups_.at(roster_.at(id).group));
    Depart(now, *roster_.Find(id), "was removed from the pod");
  }
}

absl::StatusOr<uint64_t> Fabric::RotateKey(Time now, const std::string& pod) {
  WEFT_ASSIGN_OR_RETURN(PodState * found, pods_.Find(pod));
  if (!found->keys)
    return absl::InvalidArgumentError("the pod " + pod + " is plaintext, and has no key");
  WEFT_ASSIGN_OR_RETURN(const uint64_t generation, found->keys->Rotate({}));
  TendKeys(now, *found);
  return generation;
}

std::optional<absl::Status> Fabric::KeyOutcome(const std::string& pod, uint64_t generation) {
  const absl::StatusOr<PodState*> found = pods_.Find(pod);
  if (!found.ok() || !(*found)->keys) return found.status();
  return (*found)->keys->Outcome(generation);
}

void Fabric::TendKeys(Time now, PodState& pod) {
  if (!pod.keys || starting()) return;
  pod.keys->OnTime(now, switch_ ? switch_->longest_flight() : Duration());
  next_timer_ = std::min(next_timer_, pod.keys->NextDeadline());
  SendKeys(pod);
}

void Fabric::SendKeys(PodState& pod) {
  if (!pod.keys || starting()) return;
  for (const KeyRing::Holder holder : pod.keys->TakeStale()) {
    if (holder == KeyRing::kSwitch) {
      *switch_->main().Tell().mutable_keys() = pod.keys->Message();
    } else if (holder >= Group::kFirstSpine) {
      *spines_.at(holder - Group::kFirstSpine).Tell().mutable_keys() = pod.keys->Message();
    } else if (roster_.at(holder).stream) {
      *roster_.Tell(holder).mutable_keys() = pod.keys->Message();
    }
  }
}

// Each step waits for the disk. So only one pod takes one, and then others can use the fabric.
void Fabric::TendKeysInTurn(Time now) {
  auto next = pods_.all().upper_bound(last_rotated_);
  for (size_t left = pods_.all().size(); left > 0; --left) {
    if (next == pods_.all().end()) next = pods_.all().begin();
    PodState& pod = next++->second;
    if (!pod.keys) continue;
    const uint64_t version = pod.keys->version();
    TendKeys(now, pod);
    if (pod.keys->version() == version) continue;
    last_rotated_ = pod.name();
    next_timer_ = now;
    return;
  }
}

void Fabric::EnterSwitch(Time now, PodMember& member) {
  if (!switch_->main().connected()) return;
  PodState& pod = *member.pod;
  member.in_switch = true;
  if (pod.members_in_switch++ > 0 || !pod.keys) return;
  keyed_in_switch_[pod.record.sdi()] = &pod;
  pod.keys->Add(now, KeyRing::kSwitch);
  TendKeys(now, pod);
}

void Fabric::LeaveSwitch(PodMember& member) {
  PodState& pod = *member.pod;
  if (!std::exchange(member.in_switch, false) || --pod.members_in_switch > 0 || !pod.keys) return;
  keyed_in_switch_.erase(pod.record.sdi());
  pod.keys->Remove(KeyRing::kSwitch);
}

absl::StatusOr<control::Pods> Fabric::GetPods(const std::string& name) {
  control::Pods pods;
  if (name.empty()) {
    for (const auto& [each, pod] : pods_.all()) *pods.add_pods() = pod.Status();
    return pods;
  }
  WEFT_ASSIGN_OR_RETURN(const PodState* pod, pods_.Find(name));
  control::Pod& status = *pods.add_pods() = pod->Status();
  std::map<uint32_t, control::Pod::Token> tokens;
  for (const auto& [hash, token] : pod->tokens) {
    tokens[token.id()].set_id(token.id());
    tokens[token.id()].set_issued_unix(token.issued_unix());
  }
  for (const MemberId id : pod->members) {
    const PodMember& member = roster_.at(id);
    control::Pod::Member& row = *status.add_members();
    row.set_id(id);
    row.set_group(groups_.at(member.group).record().name());
    row.set_rank(member.rank);
    if (member.address) row.set_address(member.address->ToString());
    row.set_token(member.record.token());
    row.set_connected(member.stream.has_value());
    if (row.token() != 0) tokens[row.token()].set_members(tokens[row.token()].members() + 1);
  }
  for (const auto& [id, token] : tokens) *status.add_tokens() = token;
  return pods;
}

}  // namespace weft
