#include "dataplane/switch/steward.h"

#include <set>

#include "control/agent/keys.h"
#include "dataplane/base/status.h"
#include "dataplane/switch/messages.h"
#include "dataplane/switch/usage_report.h"
#include "proto/error.h"

namespace weft {
namespace {

control::SwitchUp::Done DoneWith(uint64_t id, const absl::Status& status, uint32_t cid = 0) {
  control::SwitchUp::Done done;
  done.set_cid(cid);
  done.set_id(id);
  *done.mutable_error() = ToError(status);
  return done;
}

control::SwitchUp NewsOfKeys(uint32_t sdi, uint64_t version, bool worn) {
  control::SwitchUp message;
  message.mutable_key_news()->set_sdi(sdi);
  message.mutable_key_news()->set_version(version);
  message.mutable_key_news()->set_worn(worn);
  return message;
}

}  // namespace

control::SwitchUp::Hello Steward::Introduce() {
  control::SwitchUp::Hello hello = hello_;
  for (const auto& [id, member] : members_) *hello.add_members() = member;
  for (const auto& [id, group] : groups_) *hello.add_groups() = group;
  return hello;
}

std::vector<control::SwitchUp> Steward::Obey(const control::SwitchDown& command) {
  std::vector<control::SwitchUp> answers;
  if (command.has_trunk())
    *answers.emplace_back().mutable_trunk() = ToError(Attach(command.trunk()));
  std::optional<UsageSnapshot> snapshot;
  around_.execute([&](Worker& worker) {
    if (command.has_welcome()) answers = OnWelcome(command.welcome(), worker);
    if (const auto& member = command.admit(); command.has_admit())
      *answers.emplace_back().mutable_admitted() = DoneWith(member.id(), Admit(member, worker));
    if (const auto& dismissal = command.dismiss(); command.has_dismiss()) {
      Dismiss(dismissal.member(), worker);
      if (groups_.contains(dismissal.group()))
        *groups_[dismissal.group()].add_departures() = dismissal.departure();
    }
    if (const auto& group = command.install(); command.has_install())
      *answers.emplace_back().mutable_installed() =
          DoneWith(group.id(), Install(group, worker), group.plan().cid());
    if (command.has_remove_group()) Remove(command.remove_group(), worker);
    if (command.has_ping()) answers.emplace_back().mutable_pong();
    if (const auto& keys = command.keys(); command.has_keys()) {
      SetKeys(keys, worker);
      answers.push_back(NewsOfKeys(keys.sdi(), keys.version(), false));
    }
    if (command.has_report_usage()) snapshot.emplace(worker);
  });
  if (snapshot) Report(*snapshot, *answers.emplace_back().mutable_usage());
  return answers;
}

std::vector<control::SwitchUp> Steward::OnWelcome(const control::SwitchDown::Welcome& welcome,
                                                  Worker& worker) {
  if (hello_.incarnation() == 0) {
    hello_.set_incarnation(welcome.incarnation());
    worker.SetIncarnation(welcome.incarnation());
  }
  const std::set<uint32_t> kept(welcome.kept_groups().begin(), welcome.kept_groups().end());
  std::set<uint64_t> kept_members;
  for (auto next = groups_.begin(); next != groups_.end();) {
    const auto& [id, group] = *next++;
    if (kept.contains(id)) {
      kept_members.insert(group.members().begin(), group.members().end());
    } else {
      Remove(id, worker);
    }
  }
  for (auto next = members_.begin(); next != members_.end();) {
    if (const uint64_t id = next++->first; !kept_members.contains(id)) Dismiss(id, worker);
  }
  std::vector<control::SwitchUp> wishes;
  for (const auto& [sdi, tenant] : tenants_) {
    if (tenant.worn_version) wishes.push_back(NewsOfKeys(sdi, *tenant.worn_version, true));
  }
  return wishes;
}

absl::Status Steward::Admit(const control::MemberRecord& member, Worker& worker) {
  WEFT_ASSIGN_OR_RETURN(const EndpointAddress address, ParseAddress(member.port()));
  WEFT_RETURN_IF_ERROR(UsePod({member.sdi(), member.encrypted(), member.open()}, worker));
  ++members_at_[address];
  worker.AddMember(member.sdi(), address, member.ticket());
  members_[member.id()] = member;
  return absl::OkStatus();
}

void Steward::Dismiss(uint64_t id, Worker& worker) {
  const auto node = members_.extract(id);
  if (!node) return;
  const uint32_t sdi = node.mapped().sdi();
  if (const EndpointAddress address = *ParseAddress(node.mapped().port());
      --members_at_[address] == 0) {
    members_at_.erase(address);
    worker.RemoveMember(address);
  }
  ReleasePod(sdi, worker);
}

absl::Status Steward::UsePod(const PodPlan& plan, Worker& worker) {
  if (!tenants_.contains(plan.sdi)) WEFT_RETURN_IF_ERROR(worker.AddPod(plan));
  ++tenants_[plan.sdi].uses;
  return absl::OkStatus();
}

void Steward::ReleasePod(uint32_t sdi, Worker& worker) {
  if (--tenants_[sdi].uses > 0) return;
  tenants_.erase(sdi);
  worker.RemovePod(sdi);
}

absl::Status Steward::Install(const control::GroupRecord& group, Worker& worker) {
  Remove(group.id(), worker);
  WEFT_ASSIGN_OR_RETURN(GroupPlan plan, ToGroupPlan(group.plan()));
  plan.sdi = group.sdi();
  if (hello_.has_node()) WEFT_RETURN_IF_ERROR(UsePod({plan.sdi, group.encrypted()}, worker));
  groups_[group.id()] = group;
  return plan.roots.empty() || plan.on_hosts() ? absl::OkStatus() : worker.AddGroup(plan);
}

void Steward::Remove(uint32_t id, Worker& worker) {
  const auto node = groups_.extract(id);
  if (!node) return;
  worker.RemoveGroup(node.mapped().plan().cid());
  if (hello_.has_node()) ReleasePod(node.mapped().sdi(), worker);
}

absl::Status Steward::Attach(const control::SwitchDown::Trunk& trunk) {
  // Each life of the main process has a ticket of its own.
  if (trunk.ticket() == trunk_ticket_) return absl::OkStatus();
  WEFT_ASSIGN_OR_RETURN(std::unique_ptr<Port> port, around_.attach(trunk));
  around_.execute([&](Worker& worker) { worker.AddTrunk(std::move(port), hello_.node()); });
  trunk_ticket_ = trunk.ticket();
  return absl::OkStatus();
}

void Steward::SetKeys(const control::Keys& keys, Worker& worker) {
  const auto tenant = tenants_.find(keys.sdi());
  if (tenant == tenants_.end()) return;
  tenant->second.key_version = keys.version();
  DomainKeys read;
  ReadKeys(keys, read);
  worker.SetKeys(keys.sdi(), read);
  explicit_bzero(&read, sizeof read);
}

std::vector<control::SwitchUp> Steward::TakeNews() {
  std::vector<uint32_t> wishes;
  around_.execute([&](Worker& worker) { wishes = worker.TakeRotationWishes(); });
  std::vector<control::SwitchUp> news;
  for (const uint32_t sdi : wishes) {
    if (!tenants_.contains(sdi)) continue;
    Tenant& tenant = tenants_[sdi];
    news.push_back(NewsOfKeys(sdi, tenant.worn_version.emplace(tenant.key_version), true));
  }
  return news;
}

}  // namespace weft
