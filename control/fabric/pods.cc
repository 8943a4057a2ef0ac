#include "control/fabric/pods.h"

#include <absl/strings/str_split.h>

#include "control/fabric/pod_settings.h"
#include "control/fabric/secrets.h"
#include "control/fabric/user_input.h"
#include "dataplane/base/status.h"

namespace weft {
namespace {

constexpr size_t kMostPods = 65536;
constexpr size_t kMostTokens = 16384;
constexpr uint32_t kMostSdi = 0xffffff;

constexpr uint64_t kIncarnationsPerCommit = 4096;
// The clock is a second guard on incarnations. At this pace 48 bits last for five centuries.
constexpr int64_t kIncarnationsPerMs = 16, kFirstUnixMs = 1'767'225'600'000;

std::string KeyOf(const std::string& pod) { return "pod/" + pod; }
std::string KeyOf(const PodState& pod, uint32_t token) {
  return absl::StrCat(KeyOf(pod.name()), "/token/", token);
}

absl::Status NoSuchPod(const std::string& name) {
  return absl::NotFoundError("there is no pod " + Quoted(name));
}

}  // namespace

bool PodState::Honours(uint32_t token) const {
  const auto is_it = [&](const auto& entry) { return entry.second.id() == token; };
  return token == 0 ? record.open() : std::ranges::any_of(tokens, is_it);
}

control::Pod PodState::Status() const {
  control::Pod status;
  status.set_name(name());
  *status.mutable_settings() = SettingsOf(record);
  status.set_job_id(record.sdi());
  status.set_sdi(record.sdi());
  status.set_open(record.open());
  if (keys) *status.mutable_key() = keys->Status();
  status.set_slots_reserved(reserved.slots);
  status.set_group_count(groups.size());
  status.set_member_count(members.size());
  return status;
}

absl::Status Pods::Load(Time now, const Records& records) {
  // A random start, so that a switch that outlived a state does not mistake the next one's pods.
  counters_.set_sdi(std::hash<std::string>()(NewKey()) % (kMostSdi / 2));
  // A pod's record sorts before those under it.
  for (const auto& [key, value] : records) {
    if (!LoadRecord(now, key, *value)) return absl::DataLossError("a bad record, " + Quoted(key));
  }
  for (const auto& [name, pod] : pods_) {
    if (!pod.record.plaintext() && !pod.keys) return absl::DataLossError("no keys for " + name);
  }
  if (!pods_.empty() && !records.contains("counters")) return absl::DataLossError("no counters");
  next_incarnation_ = counters_.incarnation();
  return absl::OkStatus();
}

bool Pods::LoadRecord(Time now, const std::string& key, const std::string& value) {
  if (key == "counters") return counters_.ParseFromString(value);
  const std::vector<std::string> path = absl::StrSplit(key, '/');
  if (path.size() == 2) return pods_[path[1]].record.ParseFromString(value);
  if (path.size() < 3 || !pods_.contains(path[1])) return false;
  PodState& pod = pods_[path[1]];
  if (stored::Keys keys; path[2] == "keys" && keys.ParseFromString(value)) {
    pod.keys.emplace(now, pod.record, keys, ledger_);
    return stored::Keys::Step_IsValid(keys.step());
  }
  stored::Token token;
  return path[2] == "token" && token.ParseFromString(value) &&
         pod.tokens.try_emplace(token.sha256(), token).second;
}

absl::Status Pods::Plan(const control::PodChanges::Change& change, bool open, Draft& draft,
                        stored::Counters& counters) const {
  const std::string& name = change.name();
  const auto [entry, untouched] = draft.try_emplace(name);
  std::optional<stored::Pod>& pod = entry->second;
  if (untouched && pods_.contains(name)) pod = pods_.at(name).record;
  if (!change.has_create()) {
    if (!pod) return NoSuchPod(name);
    if (change.has_update()) return Apply(change.update(), false, *pod);
    if (change.has_replace()) return Apply(change.replace(), true, *pod);
    if (!change.has_remove()) return BadInput("the change to ", name, " is of no known kind");
    pod.reset();
    return absl::OkStatus();
  }
  WEFT_RETURN_IF_ERROR(CheckPodName(name));
  if (pod) return absl::AlreadyExistsError("there is already a pod " + name);
  if (pods_.size() + draft.size() > kMostPods || counters.sdi() == kMostSdi) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a fabric has at most ", kMostPods, " pods, and 8 million in its life"));
  }
  counters.set_sdi(counters.sdi() + 1);
  pod.emplace().set_name(name);
  pod->set_sdi(counters.sdi());
  pod->set_open(open);
  pod->set_plaintext(change.create().plaintext());
  return Apply(change.create(), true, *pod);
}

absl::Status Pods::Change(Time now, const control::PodChanges& changes, const Visitor& on_remove,
                          bool open) {
  Draft draft;
  stored::Counters counters = counters_;
  for (const auto& change : changes.changes())
    WEFT_RETURN_IF_ERROR(Plan(change, open, draft, counters));

  Records records = {{"counters", counters.SerializeAsString()}};
  std::vector<std::string> removed;
  std::map<std::string, stored::Keys> new_keys;
  for (const auto& [name, next] : draft) {
    const auto old = pods_.find(name);
    const bool stays = old != pods_.end() && next && next->sdi() == old->second.record.sdi();
    if (old != pods_.end() && !stays) {
      removed.push_back(name);
      records[KeyOf(name)] = records[KeyOf(name) + "/keys"] = std::nullopt;
      for (const auto& [hash, token] : old->second.tokens) records[KeyOf(old->second, token.id())];
    }
    if (next) records[KeyOf(name)] = next->SerializeAsString();
    if (!next || stays || next->plaintext()) continue;
    new_keys[name] = KeyRing::First(ledger_.UnixMsAt(now));
    records[KeyOf(name) + "/keys"] = new_keys[name].SerializeAsString();
  }
  WEFT_RETURN_IF_ERROR(ledger_.commit(records));

  counters_ = counters;
  for (const std::string& name : removed) {
    on_remove(pods_.at(name));
    pods_.erase(name);
  }
  for (const auto& [name, next] : draft) {
    if (!next) continue;
    PodState& pod = pods_[name];
    pod.record = *next;
    if (pod.keys) pod.keys->OnNewSettings(now);
    if (new_keys.contains(name)) pod.keys.emplace(now, pod.record, new_keys[name], ledger_);
  }
  return absl::OkStatus();
}

absl::StatusOr<control::IssuedToken> Pods::IssueToken(Time now, PodState& pod) {
  if (pod.tokens.size() >= kMostTokens) {
    return absl::ResourceExhaustedError(
        absl::StrCat("a pod has at most ", kMostTokens, " tokens; see `weft pod revoke`"));
  }
  stored::Pod record = pod.record;
  record.set_last_token(record.last_token() + 1);
  control::IssuedToken issued;
  issued.set_id(record.last_token());
  issued.set_pod(pod.name());
  issued.set_token("weft_" + NewSecretText());
  stored::Token token;
  token.set_id(issued.id());
  token.set_sha256(Sha256(issued.token()));
  token.set_issued_unix(ledger_.UnixMsAt(now) / 1000);
  WEFT_RETURN_IF_ERROR(ledger_.commit({{KeyOf(pod.name()), record.SerializeAsString()},
                                       {KeyOf(pod, token.id()), token.SerializeAsString()}}));
  pod.record = record;
  pod.tokens[token.sha256()] = token;
  return issued;
}

absl::StatusOr<uint64_t> Pods::Revoke(PodState& pod, const std::set<uint32_t>& tokens) {
  Records records;
  for (const uint32_t id : tokens) records[KeyOf(pod, id)] = std::nullopt;
  uint64_t generation = 0;
  if (pod.keys) {
    WEFT_ASSIGN_OR_RETURN(generation, pod.keys->Rotate(records));
  } else {
    WEFT_RETURN_IF_ERROR(ledger_.commit(records));
  }
  std::erase_if(pod.tokens, [&](const auto& entry) { return tokens.contains(entry.second.id()); });
  return generation;
}

absl::StatusOr<uint64_t> Pods::NewIncarnation(Time now) {
  if (next_incarnation_ == counters_.incarnation()) {
    const int64_t by_clock = (ledger_.UnixMsAt(now) - kFirstUnixMs) * kIncarnationsPerMs;
    const uint64_t first = std::max<uint64_t>(next_incarnation_, std::max<int64_t>(by_clock, 1));
    stored::Counters counters = counters_;
    counters.set_incarnation(first + kIncarnationsPerCommit);
    if (counters.incarnation() >> 48 != 0)
      return absl::InternalError("the clock, or one that the state has seen, is centuries ahead");
    WEFT_RETURN_IF_ERROR(ledger_.commit({{"counters", counters.SerializeAsString()}}));
    counters_ = counters;
    next_incarnation_ = first;
  }
  return next_incarnation_++;
}

absl::StatusOr<PodState*> Pods::Find(const std::string& name) {
  const auto found = pods_.find(name);
  if (found == pods_.end()) return NoSuchPod(name);
  return &found->second;
}

absl::StatusOr<Pods::Entry> Pods::Authenticate(const control::Credentials& credentials,
                                               bool owner) {
  const bool named = !credentials.pod().empty();
  if (PodState* pod = Find(named ? credentials.pod() : kOpenPod).value_or(nullptr)) {
    const auto token = pod->tokens.find(Sha256(credentials.token()));
    if (token != pod->tokens.end()) return Entry{pod, token->second.id()};
    if (pod->record.open() && owner && credentials.token().empty()) return Entry{pod};
  }
  if (!named && !credentials.token().empty())
    return absl::PermissionDeniedError("WEFT_TOKEN is set without WEFT_POD; set both or neither");
  if (!named || credentials.token().empty()) {
    return absl::PermissionDeniedError(
        "set WEFT_POD and WEFT_TOKEN; an operator gets them from `weft pod env NAME`");
  }
  // The same for both, so that a stranger cannot learn which pods there are.
  return absl::PermissionDeniedError(absl::StrCat("there is no pod ", Quoted(credentials.pod()),
                                                  ", or WEFT_TOKEN is not one of its tokens"));
}

}  // namespace weft
