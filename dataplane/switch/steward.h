#pragma once

#include <map>

#include "control/agent/switch_link.h"
#include "dataplane/switch/worker_loop.h"

namespace weft {

// Carries the controller's commands out on the worker, and keeps the records from which a restarted
// controller learns what is running.
class Steward final : public SwitchLink::Client {
 public:
  // `wishes_fd` is the worker's, for rotations.
  Steward(control::SwitchUp::Hello hello, WorkerLoop& loop, int wishes_fd)
      : hello_(std::move(hello)), loop_(loop), wishes_fd_(wishes_fd) {}

  control::SwitchUp::Hello Introduce() override;
  std::vector<control::SwitchUp> Obey(const control::SwitchDown& command) override;
  std::vector<control::SwitchUp> TakeNews() override;
  int news_fd() const override { return wishes_fd_; }

 private:
  struct Tenant {
    size_t members = 0;
    uint64_t key_version = 0;
    std::optional<uint64_t> worn_version;
  };

  std::vector<control::SwitchUp> OnWelcome(const control::SwitchDown::Welcome& welcome,
                                           Worker& worker);
  absl::Status Admit(const control::MemberRecord& member, Worker& worker);
  void Dismiss(uint64_t id, Worker& worker);
  absl::Status Install(const control::GroupRecord& group, Worker& worker);
  void Remove(uint32_t cid, Worker& worker);
  void SetKeys(const control::Keys& keys, Worker& worker);

  control::SwitchUp::Hello hello_;
  WorkerLoop& loop_;
  const int wishes_fd_;
  std::map<uint64_t, control::MemberRecord> members_;
  std::map<uint32_t, control::GroupRecord> groups_;  // By cid.
  std::map<uint32_t, Tenant> tenants_;               // By SDI.
  // A new member may come before the death of the last one at its address is known.
  absl::flat_hash_map<EndpointAddress, size_t> members_at_;
};

}  // namespace weft
