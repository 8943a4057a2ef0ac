#include "dataplane/switch/steward.h"

#include <set>

#include "control/agent/keys.h"
#include "dataplane/base/status.h"
#include "dataplane/switch/usage_report.h"
#include "proto/error.h"

namespace weft {
namespace {

absl::StatusOr<EndpointAddress> AddressOf(const control::Port& port) {
  if (const auto address = EndpointAddress::Parse(port.ip(), port.udp_port())) return *address;
  return absl::InvalidArgumentError("a member has a bad address");
}

control::SwitchUp::Done DoneWith(uint64_t id, const absl::Status& status) {
  control::SwitchUp::Done done;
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
  for (const auto& [cid, group] : groups_) *hello.add_groups() = group;
  return hello;
}

std::vector<control::SwitchUp> Steward::Obey(const control::SwitchDown& command) {
  std::vector<control::SwitchUp> answers;
  std::optional<UsageSnapshot> snapshot;
  loop_.Execute([&](Worker& worker) {
    if (command.has_welcome()) answers = OnWelcome(command.welcome(), worker);
    if (const auto& member = command.admit(); command.has_admit())
      *answers.emplace_back().mutable_admitted() = DoneWith(member.id(), Admit(member, worker));
    if (const auto& dismissal = command.dismiss(); command.has_dismiss()) {
      Dismiss(dismissal.member(), worker);
      if (groups_.contains(dismissal.cid()))
        *groups_[dismissal.cid()].add_departures() = dismissal.departure();
    }
    if (const auto& group = command.install(); command.has_install())
      *answers.emplace_back().mutable_installed() =
          DoneWith(group.plan().cid(), Install(group, worker));
    if (command.has_remove_cid()) Remove(command.remove_cid(), worker);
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
  const std::set<uint32_t> kept_cids(welcome.kept_cids().begin(), welcome.kept_cids().end());
  std::set<uint64_t> kept_members;
  for (auto next = groups_.begin(); next != groups_.end();) {
    const auto& [cid, group] = *next++;
    if (kept_cids.contains(cid)) {
      kept_members.insert(group.members().begin(), group.members().end());
    } else {
      Remove(cid, worker);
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
  WEFT_ASSIGN_OR_RETURN(const EndpointAddress address, AddressOf(member.port()));
  if (!tenants_.contains(member.sdi()))
    WEFT_RETURN_IF_ERROR(worker.AddPod({member.sdi(), member.encrypted(), member.open()}));
  ++tenants_[member.sdi()].members;
  ++members_at_[address];
  worker.AddMember(member.sdi(), address, member.ticket());
  members_[member.id()] = member;
  return absl::OkStatus();
}

void Steward::Dismiss(uint64_t id, Worker& worker) {
  const auto node = members_.extract(id);
  if (!node) return;
  const uint32_t sdi = node.mapped().sdi();
  if (const EndpointAddress address = *AddressOf(node.mapped().port());
      --members_at_[address] == 0) {
    members_at_.erase(address);
    worker.RemoveMember(address);
  }
  if (--tenants_[sdi].members > 0) return;
  tenants_.erase(sdi);
  worker.RemovePod(sdi);
}

absl::Status Steward::Install(const control::GroupRecord& group, Worker& worker) {
  const control::Plan& given = group.plan();
  if (!group.endpoints()) {
    std::vector<EndpointAddress> children;
    for (const control::Port& port : group.ports()) {
      WEFT_ASSIGN_OR_RETURN(children.emplace_back(), AddressOf(port));
    }
    GroupPlan plan{.job_id = given.job_id(),
                   .cid = given.cid(),
                   .window = given.window(),
                   .chunk_bytes = given.chunk_bytes(),
                   .deadline = std::chrono::milliseconds(given.deadline_ms())};
    plan.sdi = group.sdi();
    if (given.has_start_psn()) plan.start_psn = Psn(given.start_psn());
    WEFT_RETURN_IF_ERROR(worker.AddGroup(plan, std::move(children)));
  }
  groups_[given.cid()] = group;
  return absl::OkStatus();
}

void Steward::Remove(uint32_t cid, Worker& worker) {
  if (const auto node = groups_.extract(cid); node && !node.mapped().endpoints())
    worker.RemoveGroup(node.key());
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
  loop_.Execute([&](Worker& worker) { wishes = worker.TakeRotationWishes(); });
  std::vector<control::SwitchUp> news;
  for (const uint32_t sdi : wishes) {
    if (!tenants_.contains(sdi)) continue;
    Tenant& tenant = tenants_[sdi];
    news.push_back(NewsOfKeys(sdi, tenant.worn_version.emplace(tenant.key_version), true));
  }
  return news;
}

}  // namespace weft
