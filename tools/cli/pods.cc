#include "tools/cli/pods.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_format.h>
#include <absl/time/time.h>

#include <iostream>

#include "control/agent/json.h"
#include "dataplane/base/status.h"
#include "proto/management.pb.h"
#include "tools/cli/values.h"

namespace weft {
namespace {

using absl::StrFormat;

control::PodSettings SettingsOf(const PodOptions& options) {
  control::PodSettings settings;
  settings.set_plaintext(options.plaintext);
  if (options.slots) settings.set_slots(*options.slots);
  if (options.groups) settings.set_groups(*options.groups);
  if (options.rotate_seconds) settings.set_rotate_seconds(*options.rotate_seconds);
  if (options.rotate_packets) settings.set_rotate_packets(*options.rotate_packets);
  return settings;
}

control::PodChanges::Change& ChangeTo(const std::string& name, control::PodChanges& changes) {
  control::PodChanges::Change& change = *changes.add_changes();
  change.set_name(name);
  return change;
}

std::string TimeText(int64_t unix_seconds) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S UTC", absl::FromUnixSeconds(unix_seconds),
                          absl::UTCTimeZone());
}

std::string Describe(const control::Pod::Key& key) {
  return StrFormat("generation %d in slot %d, %s, since %s", key.generation(), key.slot(),
                   key.state(), TimeText(key.rotated_unix()));
}

void Print(const control::Pod& pod) {
  const control::PodSettings& settings = pod.settings();
  std::cout << StrFormat("pod %s: %s, JobID %d, secure domain %d%s\n", pod.name(),
                         pod.has_key() ? "encrypted" : "plaintext", pod.job_id(), pod.sdi(),
                         pod.open() ? "; it needs no token on the Unix socket" : "")
            << StrFormat("  quota: %d of %d slots, %d of %d groups\n", pod.slots_reserved(),
                         settings.slots(), pod.group_count(), settings.groups());
  if (pod.has_key()) {
    const uint32_t seconds = settings.rotate_seconds();
    std::cout << StrFormat(
        "  key: %s\n  rotated %safter %d packets of one sender\n", Describe(pod.key()),
        seconds == 0 ? "" : "every " + absl::FormatDuration(absl::Seconds(seconds)) + ", and ",
        settings.rotate_packets());
  }
  for (const control::Pod::Token& token : pod.tokens()) {
    std::cout << StrFormat("  token %d: issued %s; members: %d\n", token.id(),
                           TimeText(token.issued_unix()), token.members());
  }
  for (const control::Pod::Member& member : pod.members()) {
    std::cout << StrFormat("  member %d: rank %d of \"%s\"%s%s%s\n", member.id(), member.rank(),
                           absl::Utf8SafeCEscape(member.group()),
                           member.address().empty() ? "" : " at " + member.address(),
                           member.token() == 0 ? "" : StrFormat(", by token %d", member.token()),
                           member.connected() ? "" : ", not yet heard from again");
  }
}

}  // namespace

absl::StatusOr<PodConsole> PodConsole::Open(const std::string& controller, bool json) {
  WEFT_ASSIGN_OR_RETURN(std::unique_ptr<OperatorLink> link, OperatorLink::To(controller));
  return PodConsole(controller, std::move(link), json);
}

absl::Status PodConsole::Create(const std::string& name, const PodOptions& options) const {
  control::PodChanges changes;
  *ChangeTo(name, changes).mutable_create() = SettingsOf(options);
  WEFT_RETURN_IF_ERROR(link_->ChangePods(changes));
  std::cerr << "made the " << (options.plaintext ? "plaintext" : "encrypted") << " pod " << name
            << "\n";
  return PrintEnvironment(name);
}

absl::Status PodConsole::Set(const std::string& name, PodOptions options) const {
  WEFT_ASSIGN_OR_RETURN(const control::Pods pods, link_->GetPods(name));
  options.plaintext = pods.pods(0).settings().plaintext();
  control::PodChanges changes;
  *ChangeTo(name, changes).mutable_update() = SettingsOf(options);
  WEFT_RETURN_IF_ERROR(link_->ChangePods(changes));
  return Show(name);
}

absl::Status PodConsole::List() const {
  WEFT_ASSIGN_OR_RETURN(const control::Pods pods, link_->GetPods(""));
  if (json_) {
    std::cout << ToJson(pods) << "\n";
  } else {
    PrintPodTable(pods, std::cout);
  }
  return absl::OkStatus();
}

absl::Status PodConsole::Show(const std::string& name) const {
  WEFT_ASSIGN_OR_RETURN(const control::Pods pods, link_->GetPods(name));
  if (json_) {
    std::cout << ToJson(pods.pods(0)) << "\n";
  } else {
    Print(pods.pods(0));
  }
  return absl::OkStatus();
}

absl::Status PodConsole::Delete(const std::string& name) const {
  control::PodChanges changes;
  ChangeTo(name, changes).mutable_remove();
  WEFT_RETURN_IF_ERROR(link_->ChangePods(changes));
  if (json_)
    std::cout << R"({"name": ")" << name << R"(", "state": "deleted"})"
              << "\n";
  return absl::OkStatus();
}

absl::Status PodConsole::PrintEnvironment(const std::string& name) const {
  WEFT_ASSIGN_OR_RETURN(control::IssuedToken issued, link_->IssueToken(name));
  issued.set_controller(controller_);
  if (json_) {
    std::cout << ToJson(issued) << "\n";
    return absl::OkStatus();
  }
  std::cerr << StrFormat("token %d is shown only this once; `weft pod revoke %s %d` ends it\n",
                         issued.id(), name, issued.id());
  std::cout << "export WEFT_CONTROLLER=" << ShellQuoted(controller_)
            << "\nexport WEFT_POD=" << ShellQuoted(name)
            << "\nexport WEFT_TOKEN=" << ShellQuoted(issued.token()) << "\n";
  return absl::OkStatus();
}

absl::Status PodConsole::Expel(const std::string& name, const Expelled& who) const {
  control::Expulsion expulsion;
  expulsion.set_pod(name);
  expulsion.mutable_all_tokens();
  if (who.token) expulsion.set_token(*who.token);
  if (who.member) expulsion.set_member(*who.member);
  WEFT_RETURN_IF_ERROR(link_->Expel(expulsion));
  return json_ ? Show(name) : absl::OkStatus();
}

absl::Status PodConsole::RotateKey(const std::string& name) const {
  WEFT_ASSIGN_OR_RETURN(const control::Pod::Key key, link_->RotateKey(name));
  std::cout << (json_ ? ToJson(key) : "the key of " + name + ": " + Describe(key)) << "\n";
  return absl::OkStatus();
}

void PrintPodTable(const control::Pods& pods, std::ostream& out) {
  int width = 3;
  for (const control::Pod& pod : pods.pods())
    width = std::max(width, static_cast<int>(pod.name().size()));
  out << StrFormat("%-*s  %8s  %7s  %13s  %13s  %s\n", width, "pod", "JobID", "members", "groups",
                   "slots", "key");
  for (const control::Pod& pod : pods.pods()) {
    out << StrFormat(
        "%-*s  %8d  %7d  %13s  %13s  %s\n", width, pod.name(), pod.job_id(), pod.member_count(),
        StrFormat("%d of %d", pod.group_count(), pod.settings().groups()),
        StrFormat("%d of %d", pod.slots_reserved(), pod.settings().slots()),
        pod.has_key() ? StrFormat("generation %d, %s", pod.key().generation(), pod.key().state())
                      : "none: plaintext");
  }
}

}  // namespace weft
