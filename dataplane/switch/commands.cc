#include "dataplane/switch/commands.h"

#include "dataplane/switch/usage_report.h"
#include "proto/error.h"

namespace weft {
namespace {

absl::Status Install(const control::SwitchDown::Install& install, Worker& worker) {
  std::vector<EndpointAddress> children;
  for (const control::Port& child : install.children()) {
    const auto address = EndpointAddress::Parse(child.ip(), child.udp_port());
    if (!address) return absl::InvalidArgumentError("a member has a bad address");
    children.push_back(*address);
  }
  const control::Plan& given = install.plan();
  GroupPlan plan{.job_id = given.job_id(),
                 .cid = given.cid(),
                 .window = given.window(),
                 .chunk_bytes = given.chunk_bytes(),
                 .deadline = std::chrono::milliseconds(given.deadline_ms())};
  if (given.has_start_psn()) plan.start_psn = Psn(given.start_psn());
  return worker.AddGroup(plan, std::move(children));
}

}  // namespace

std::optional<control::SwitchUp> Obey(const control::SwitchDown& command, WorkerLoop& loop) {
  control::SwitchUp answer;
  if (command.has_install()) {
    absl::Status status;
    loop.Execute([&](Worker& worker) { status = Install(command.install(), worker); });
    control::SwitchUp::Installed& installed = *answer.mutable_installed();
    installed.set_cid(command.install().plan().cid());
    *installed.mutable_error() = ToError(status);
    return answer;
  }
  if (command.has_report_usage()) {
    std::optional<UsageSnapshot> snapshot;
    loop.Execute([&](Worker& worker) { snapshot.emplace(worker); });
    if (snapshot) Report(*snapshot, *answer.mutable_usage());
    return answer;
  }
  if (command.has_remove_cid()) {
    loop.Execute([&](Worker& worker) { worker.RemoveGroup(command.remove_cid()); });
  }
  return std::nullopt;
}

}  // namespace weft
