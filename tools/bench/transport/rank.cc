#include "tools/bench/transport/rank.h"

#include <fcntl.h>
#include <unistd.h>

#include <stdexcept>

#include "dataplane/base/os.h"
#include "tools/bench/rank.h"

namespace weft::bench::transport {
namespace {

// Whichever rank comes first makes the file.
absl::StatusOr<Mapping> MapBoard(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file || ftruncate(file.get(), sizeof(Board)) != 0) return SystemError("cannot make " + path);
  return Mapping::Shared(file, sizeof(Board));
}

}  // namespace

RankResult RunTrial(Library& library, Board& board, const Trial& trial) {
  if (trial.phase == Phase::kIdle) return {.totals = {.packet_bytes = library.packet_bytes()}};
  if (!trial.traffic.Involves(library.rank())) return {};
  return (trial.phase == Phase::kStream ? Stream : PingPong)(library, board, trial);
}

int ServeTrials(const std::string& path,
                const std::function<std::unique_ptr<Library>(Board&)>& open) {
  const absl::StatusOr<Mapping> mapping = MapBoard(path + ".board");
  return ServePlayer(path, [&] {
    if (!mapping.ok()) throw std::runtime_error(std::string(mapping.status().message()));
    Board& board = *reinterpret_cast<Board*>(mapping->data());
    const std::shared_ptr<Library> library = open(board);
    const auto run = [library, &board](const std::string& trial) {
      RankResult result = RunTrial(*library, board, FromBytes<Trial>(trial));
      return ResultWith<std::string>{std::move(result.micros), ToBytes(result.totals)};
    };
    return Player{library->rank(), library->description(), run};
  });
}

}  // namespace weft::bench::transport
