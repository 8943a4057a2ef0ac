// weft-agent speaks gRPC for one rank, so that libweft brings neither gRPC nor protobuf into the
// application. It relays MemberUp and MemberDown messages, as JSON, over descriptor 3.
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <iostream>

#include "control/agent/json.h"
#include "control/agent/relay.h"
#include "dataplane/base/idle.h"

namespace weft {
namespace {

constexpr int kRankSocket = 3;
constexpr std::chrono::seconds kFarewellTimeout(2);

void HearRank(const MessageSocket& rank, const FileDescriptor& rank_process, Relay& relay) {
  while (true) {
    std::array<pollfd, 2> watched = {{{rank.fd(), POLLIN}, {rank_process.get(), POLLIN}}};
    SleepUntil(kNever, watched);
    if (watched[0].revents == 0 && watched[1].revents == 0) continue;
    const absl::StatusOr<MessageSocket::Message> json = rank.Receive(Clock::now());
    control::MemberUp message;
    if (!json.ok() || !google::protobuf::util::JsonStringToMessage(json->text, &message).ok())
      return;
    relay.Send(message);
  }
}

[[noreturn]] void Serve(const std::string& controller, const FileDescriptor& rank_process) {
  const MessageSocket rank((FileDescriptor(kRankSocket)));
  Relay relay(controller, rank);
  const std::future<void> relaying = std::async(std::launch::async, [&] { relay.Run(); });
  HearRank(rank, rank_process, relay);
  relay.OnRankGone();
  relaying.wait_for(kFarewellTimeout);
  _exit(0);
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "weft-agent is started by libweft, not by hand\n";
    return 2;
  }
  const weft::FileDescriptor rank_process = weft::WatchProcess(getppid());
  // Nobody's child, so that the application's wait() and its Ctrl-C do not concern it.
  if (fork() != 0) return 0;
  setsid();
  prctl(PR_SET_DUMPABLE, 0);  // Keys pass through it.
  std::signal(SIGPIPE, SIG_IGN);
  weft::Serve(argv[1], rank_process);
}
