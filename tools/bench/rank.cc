#include "tools/bench/rank.h"

#include <absl/strings/str_cat.h>

#include "dataplane/base/daemon.h"
#include "dataplane/base/status.h"
#include "dataplane/base/unix_socket.h"
#include "tools/bench/pattern.h"

namespace weft::bench {
namespace {

constexpr size_t kTimesPerMessage = 4096;

absl::Status Send(const MessageSocket& socket, Tag tag, const void* data, size_t bytes) {
  return socket.Send(static_cast<char>(tag) + std::string(static_cast<const char*>(data), bytes));
}

RankResult RunTrial(Library& library, const Trial& trial) {
  // Never empty, since some libraries refuse a null buffer even for no elements.
  std::vector<uint8_t> input(trial.bytes() + 1);
  std::vector<uint8_t> separate(trial.in_place ? 0 : input.size());
  const MutableBytes in(input.data(), trial.bytes());
  const MutableBytes out(trial.in_place ? input.data() : separate.data(), trial.bytes());
  const auto call = [&] { library.AllReduce(trial, in.data(), out.data()); };

  const Pattern timed(trial.type, trial.op, library.size(), 0);
  timed.FillInput(library.rank(), in);
  RankResult result{.micros = std::vector<float>(trial.iterations)};
  for (uint32_t i = 0; i < trial.warmups; ++i) call();
  library.Barrier();

  const WireCounts before = library.Wire();
  Time previous = Clock::now();
  for (float& micros : result.micros) {
    for (uint32_t i = 0; i < trial.calls_per_iteration; ++i) call();
    const Time now = Clock::now();
    micros = static_cast<float>(Seconds(now - previous) * 1e6 / trial.calls_per_iteration);
    previous = now;
  }
  const WireCounts after = library.Wire();
  result.totals.wire = {after.sent - before.sent, after.received - before.received,
                        after.retransmissions - before.retransmissions};
  // Or the first ranks to finish would take the cores from those still being timed.
  library.Barrier();

  if (trial.checks > 0 && !trial.in_place) result.totals.wrong = timed.CountWrong(out);
  for (uint32_t check = 1; check <= trial.checks; ++check) {
    const Pattern fresh(trial.type, trial.op, library.size(), check);
    fresh.FillInput(library.rank(), in);
    call();
    result.totals.wrong += fresh.CountWrong(out);
  }
  return result;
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
