#pragma once

#include <deque>

#include "control/fabric/admission.h"
#include "control/fabric/key_ring.h"

namespace weft {

using MemberId = uint64_t;

inline constexpr const char* kOpenPod = "default";

struct PodState {
  const std::string& name() const { return record.name(); }
  // Whether that token, or for 0 the lack of one, still admits.
  bool Honours(uint32_t token) const;
  control::Pod Status() const;

  stored::Pod record;
  std::map<std::string, stored::Token> tokens;  // By hash.
  std::optional<KeyRing> keys;                  // Empty in a plaintext pod.

  // What it has at present, which is not stored.
  std::set<MemberId> members;
  size_t members_in_switch = 0;
  std::set<uint32_t> groups;
  Room reserved{.ranks = 0};
  // Of each recent job: the first rank that failed, or else the first that ended.
  std::deque<control::RankExit> exits;
};

// All that the controller stores. A change is made in memory only once it is stored.
class Pods {
 public:
  struct Entry {
    PodState* pod = nullptr;
    uint32_t token = 0;
  };
  using Visitor = std::function<void(PodState&)>;

  explicit Pods(Ledger ledger) : ledger_(std::move(ledger)) {}
  Pods(const Pods&) = delete;
  absl::Status Load(Time now, const Records& records);

  // `on_remove` sees each pod just before it goes. With `open`, new pods need no token.
  absl::Status Change(Time now, const control::PodChanges& changes, const Visitor& on_remove,
                      bool open = false);
  absl::StatusOr<control::IssuedToken> IssueToken(Time now, PodState& pod);
  // Returns the generation of the key that shuts their holders out, or 0 in a plaintext pod.
  absl::StatusOr<uint64_t> Revoke(PodState& pod, const std::set<uint32_t>& tokens);
  // Never the same twice, even if the state is put back from an older copy.
  absl::StatusOr<uint64_t> NewIncarnation(Time now);
  bool has_incarnations() const { return counters_.incarnation() > 0; }

  absl::StatusOr<PodState*> Find(const std::string& name);
  // `owner` says that the caller is the controller's.
  absl::StatusOr<Entry> Authenticate(const control::Credentials& credentials, bool owner);
  std::map<std::string, PodState>& all() { return pods_; }
  const std::map<std::string, PodState>& all() const { return pods_; }

 private:
  // The pods that a change touches, as they will be.
  using Draft = std::map<std::string, std::optional<stored::Pod>>;

  absl::Status Plan(const control::PodChanges::Change& change, bool open, Draft& draft,
                    stored::Counters& counters) const;
  bool LoadRecord(Time now, const std::string& key, const std::string& value);

  const Ledger ledger_;
  std::map<std::string, PodState> pods_;
  stored::Counters counters_;
  uint64_t next_incarnation_ = 0;
};

}  // namespace weft
