#include "tools/lab/host_networks.h"

#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "dataplane/base/status.h"
#include "tools/lab/lab_directory.h"

namespace weft {
namespace {

constexpr Duration kTimeToAnswer = std::chrono::seconds(10);

bool IsSame(const FileDescriptor& theirs, const char* ours) {
  struct stat a {};
  struct stat b {};
  return fstat(theirs.get(), &a) == 0 && stat(ours, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

// The user who made a user namespace has every right in it on entering.
absl::Status EnterOwnerOf(const FileDescriptor& network) {
  const FileDescriptor owner(ioctl(network.get(), NS_GET_USERNS));
  if (owner && (IsSame(owner, "/proc/self/ns/user") || setns(owner.get(), CLONE_NEWUSER) == 0)) {
    return absl::OkStatus();
  }
  return SystemError("cannot enter the lab's user namespace");
}

}  // namespace

absl::Status LendHostNetworks(const MessageSocket& job, const std::vector<FileDescriptor>& hosts) {
  for (const FileDescriptor& host : hosts) WEFT_RETURN_IF_ERROR(job.Send("host", host.get()));
  return job.Send("end");
}

absl::StatusOr<std::vector<FileDescriptor>> BorrowHostNetworks(
    const std::filesystem::path& directory) {
  std::vector<FileDescriptor> hosts;
  const absl::StatusOr<MessageSocket> warden = MessageSocket::Connect(directory / kWardenSocket);
  if (!warden.ok()) return hosts;
  for (const Time give_up = Clock::now() + kTimeToAnswer;;) {
    absl::StatusOr<MessageSocket::Message> message = warden->Receive(give_up);
    if (!message.ok()) {
      return absl::UnavailableError("the lab in " + directory.string() +
                                    " does not answer; take it down and bring it up again");
    }
    if (!message->attachment) break;
    if (IsSame(message->attachment, "/proc/self/ns/net")) return std::vector<FileDescriptor>();
    hosts.push_back(std::move(message->attachment));
  }
  if (!hosts.empty()) WEFT_RETURN_IF_ERROR(EnterOwnerOf(hosts[0]));
  return hosts;
}

}  // namespace weft
