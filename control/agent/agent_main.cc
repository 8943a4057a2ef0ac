// weft-agent speaks gRPC for one rank, so that libweft brings neither gRPC nor protobuf into the
// application. It relays MemberUp and MemberDown messages, as JSON, over descriptor 3.
#include <unistd.h>

#include <csignal>
#include <future>
#include <iostream>

#include "control/agent/connect.h"
#include "control/agent/json.h"
#include "dataplane/base/idle.h"
#include "dataplane/base/unix_socket.h"
#include "proto/error.h"

namespace weft {
namespace {

constexpr int kRankSocket = 3;
constexpr std::chrono::seconds kFarewellTimeout(2);

using Stream = grpc::ClientReaderWriter<control::MemberUp, control::MemberDown>;

void TellOfEnd(const MessageSocket& rank, const absl::Status& cause) {
  control::MemberDown message;
  *message.mutable_end()->mutable_error() = ToError(cause);
  rank.Send(ToJson(message)).IgnoreError();
}

void RelayDown(Stream& stream, const MessageSocket& rank, const std::string& controller) {
  bool formed = false;
  for (control::MemberDown message; stream.Read(&message);) {
    formed |= message.has_formed();
    rank.Send(ToJson(message)).IgnoreError();
  }
  // A group that has formed needs no controller.
  if (!formed) TellOfEnd(rank, Unreachable(controller));
}

void RelayUp(const MessageSocket& rank, const FileDescriptor& rank_process, Stream& stream) {
  while (true) {
    std::array<pollfd, 2> watched = {{{rank.fd(), POLLIN}, {rank_process.get(), POLLIN}}};
    SleepUntil(kNever, watched);
    if (watched[0].revents == 0 && watched[1].revents == 0) continue;
    const absl::StatusOr<MessageSocket::Message> json = rank.Receive(Clock::now());
    control::MemberUp message;
    if (!json.ok() || !google::protobuf::util::JsonStringToMessage(json->text, &message).ok())
      return;
    stream.Write(message);
  }
}

void Relay(const std::string& controller, const MessageSocket& rank,
           const FileDescriptor& rank_process) {
  const auto stub = ControllerAt(controller);
  if (!stub.ok()) return TellOfEnd(rank, stub.status());
  grpc::ClientContext context;
  const std::unique_ptr<Stream> stream = (*stub)->Member(&context);
  const std::future<void> down =
      std::async(std::launch::async, [&] { RelayDown(*stream, rank, controller); });
  RelayUp(rank, rank_process, *stream);
  stream->WritesDone();
  down.wait_for(kFarewellTimeout);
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
  std::signal(SIGPIPE, SIG_IGN);
  weft::Relay(argv[1], weft::MessageSocket(weft::FileDescriptor(weft::kRankSocket)), rank_process);
  return 0;
}
