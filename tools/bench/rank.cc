#include "tools/bench/rank.h"

#include <absl/strings/str_cat.h>

#include "dataplane/base/daemon.h"
#include "dataplane/base/status.h"
#include "dataplane/base/unix_socket.h"
#include "tools/bench/trial_run.h"

namespace weft::bench {
namespace {

constexpr size_t kTimesPerMessage = 4096;

absl::Status Send(const MessageSocket& socket, Tag tag, const void* data, size_t bytes) {
  return socket.Send(static_cast<char>(tag) + std::string(static_cast<const char*>(data), bytes));
}

absl::Status Serve(const MessageSocket& socket, const Player& player) {
  const std::string hello = absl::StrCat(player.rank, " ", player.algorithm);
  WEFT_RETURN_IF_ERROR(Send(socket, Tag::kHello, hello.data(), hello.size()));
  while (true) {
    const absl::StatusOr<MessageSocket::Message> message = socket.Receive();
    if (!message.ok()) return absl::OkStatus();
    const ResultWith<std::string> result = player.run(message->text);
    for (size_t done = 0; done < result.micros.size(); done += kTimesPerMessage) {
      const size_t times = std::min(kTimesPerMessage, result.micros.size() - done);
      WEFT_RETURN_IF_ERROR(Send(socket, Tag::kTimes, &result.micros[done], times * sizeof(float)));
    }
    WEFT_RETURN_IF_ERROR(Send(socket, Tag::kTotals, result.totals.data(), result.totals.size()));
  }
}

}  // namespace

int ServePlayer(const std::string& path, const std::function<Player()>& open) {
  const absl::StatusOr<MessageSocket> socket = MessageSocket::Connect(path);
  if (!socket.ok()) return ExitStatus("weft bench", socket.status());
  try {
    // If the socket fails, the benchmark has already ended and said why.
    return Serve(*socket, open()).ok() ? 0 : 1;
  } catch (const std::exception& error) {
    Send(*socket, Tag::kError, error.what(), std::strlen(error.what())).IgnoreError();
    return 1;
  }
}

int ServeTrials(const std::string& path, const std::function<std::unique_ptr<Library>()>& open) {
  return ServePlayer(path, [&] {
    const std::shared_ptr<Library> library = open();
    return Player{
        library->rank(), library->algorithm(), [library](const std::string& trial) {
          RankResult result = RunTrial(*library, FromBytes<Trial>(trial));
          return ResultWith<std::string>{std::move(result.micros), ToBytes(result.totals)};
        }};
  });
}

}  // namespace weft::bench
