#pragma once

#include <map>

#include "control/agent/switch_link.h"
#include "dataplane/switch/worker.h"

namespace weft {

// Carries the controller's commands out on the worker, and keeps the records from which a restarted
// controller learns what is running.
class Steward final : public SwitchLink::Client {
 public:
  struct Surroundings {
    // Returns once the worker's thread has run the command.
    std::function<void(std::function<void(Worker&)>)> execute;
    // For a switch that is apart.
    std::function<absl::StatusOr<std::unique_ptr<Port>>(const control::SwitchDown::Trunk&)> attach;
    int wishes_fd = -1;  // The worker's, for rotations.
  };

  Steward(control::SwitchUp::Hello hello, Surroundings surroundings)
      : hello_(std::move(hello)), around_(std::move(surroundings)) {}

  control::SwitchUp::Hello Introduce() override;
  std::vector<control::SwitchUp> Obey(const control::SwitchDown& command) override;
  std::vector<control::SwitchUp> TakeNews() override;
  int news_fd() const override { return around_.wishes_fd; }

 private:
  struct Tenant {
    size_t uses = 0;  // By members or, in a switch that is apart, by groups.
    uint64_t key_version = 0;
    std::optional<uint64_t> worn_version;
  };

  std::vector<control::SwitchUp> OnWelcome(const control::SwitchDown::Welcome& welcome,
                                           Worker& worker);
  absl::Status Admit(const control::MemberRecord& member, Worker& worker);
  void Dismiss(uint64_t id, Worker& worker);
  absl::Status Install(const control::GroupRecord& group, Worker& worker);
  void Remove(uint32_t id, Worker& worker);
  absl::Status UsePod(const PodPlan& plan, Worker& worker);
  void ReleasePod(uint32_t sdi, Worker& worker);
  absl::Status Attach(const control::SwitchDown::Trunk& trunk);
  void SetKeys(const control::Keys& keys, Worker& worker);

  control::SwitchUp::Hello hello_;
  const Surroundings around_;
  std::string trunk_ticket_;  // Of the trunk that it has.
  std::map<uint64_t, control::MemberRecord> members_;
  std::map<uint32_t, control::GroupRecord> groups_;  // By id.
  std::map<uint32_t, Tenant> tenants_;               // By SDI.
  // A new member may come before the death of the last one at its address is known.
  absl::flat_hash_map<EndpointAddress, size_t> members_at_;
};

}  // namespace weft
