// libweft's C interface to groups.
#include <absl/strings/str_cat.h>

#include "dataplane/base/status.h"
#include "dataplane/endpoint/comm_handle.h"

namespace weft {
namespace {

// It leaves room for what tells a sub-group from its parent.
constexpr size_t kParentNameBytes = 200;

absl::Status Clear(weft_comm** out) {
  if (out == nullptr) return absl::InvalidArgumentError("the place for the communicator is NULL");
  *out = nullptr;
  return absl::OkStatus();
}

absl::StatusOr<Settings> With(Settings settings, const weft_comm_options* options) {
  if (options == nullptr) return settings;
  if (options->deadline_ms != 0)
    settings.deadline = std::chrono::milliseconds(options->deadline_ms);
  int algo = 0;  // A C caller can store what is none of the enumerators.
  std::memcpy(&algo, &options->algo, sizeof algo);
  if (algo < WEFT_ALGO_DEFAULT || algo > WEFT_ALGO_HOST)
    return absl::InvalidArgumentError(absl::StrCat("unknown algorithm ", algo));
  if (algo != WEFT_ALGO_DEFAULT) settings.algorithm = static_cast<Algorithm>(algo - WEFT_ALGO_AUTO);
  return settings;
}

absl::Status Join(weft_comm** out, const Settings& settings, const Membership& membership) {
  WEFT_ASSIGN_OR_RETURN(Seat seat, JoinGroup(settings, membership));
  auto comm = std::make_unique<weft_comm>(membership, std::move(seat), settings);
  // Opens the connections both ways, and shows that the path works.
  WEFT_RETURN_IF_ERROR(comm->communicator.Run({.collective = Collective::kBarrier}));
  comm->Enlist();
  *out = comm.release();
  return absl::OkStatus();
}

absl::Status Split(weft_comm& parent, int color, int key, const Settings& settings,
                   weft_comm** out) {
  using Wish = std::array<int32_t, 2>;
  const Membership& old = parent.membership;
  const Wish own = {color, key};
  std::vector<Wish> wishes(old.size);
  WEFT_RETURN_IF_ERROR(parent.communicator.Run(
      {Collective::kAllGather, DataType::kInt32, {}, own.size(), &own, wishes.data()}));
  const uint64_t split = ++parent.splits;
  if (color < 0) return absl::OkStatus();

  Membership membership{
      .group = absl::StrCat(old.group.substr(0, kParentNameBytes), "/",
                            parent.communicator.plan().cid, ".", split, ".", color),
      .place = old.place.value_or(old.rank)};
  for (int rank = 0; rank < old.size; ++rank) {
    if (wishes[rank][0] != color) continue;
    ++membership.size;
    membership.rank += std::pair(wishes[rank][1], rank) < std::pair(key, old.rank) ? 1 : 0;
  }
  return Join(out, settings, membership);
}

std::optional<uint64_t> OwnStat(Communicator& communicator, weft_stat stat) {
  switch (stat) {
    case WEFT_STAT_WINDOW_CHUNKS:
      return communicator.plan().window;
    case WEFT_STAT_STRIPES:
      return communicator.Where().stripes;
    case WEFT_STAT_MOVES:
      return communicator.Where().moves;
    default:
      return std::nullopt;
  }
}

}  // namespace
}  // namespace weft

// NOLINTBEGIN(readability-identifier-naming): C names.
extern "C" {

weft_result weft_comm_init_with(weft_comm** comm, const char* group, int rank, int size,
                                const weft_comm_options* options) {
  return weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft::Clear(comm));
    WEFT_ASSIGN_OR_RETURN(const weft::Settings defaults, weft::SettingsFrom(std::getenv));
    WEFT_ASSIGN_OR_RETURN(const weft::Settings settings, weft::With(defaults, options));
    if (group != nullptr) return weft::Join(comm, settings, {group, rank, size});
    WEFT_ASSIGN_OR_RETURN(const weft::Membership membership, weft::MembershipFrom(std::getenv));
    return weft::Join(comm, settings, membership);
  });
}

weft_result weft_comm_init_from_env(weft_comm** comm) {
  return weft_comm_init_with(comm, nullptr, 0, 0, nullptr);
}

weft_result weft_comm_init(weft_comm** comm, const char* group, int rank, int size) {
  if (group != nullptr) return weft_comm_init_with(comm, group, rank, size, nullptr);
  weft::Clear(comm).IgnoreError();
  return weft::Report(absl::InvalidArgumentError("the group's name is NULL"));
}

weft_result weft_comm_split(weft_comm* parent, int color, int key, const weft_comm_options* options,
                            weft_comm** comm) {
  return weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft::Clear(comm));
    WEFT_RETURN_IF_ERROR(weft_comm::Check(parent));
    WEFT_ASSIGN_OR_RETURN(const weft::Settings settings, weft::With(parent->settings, options));
    return weft::Split(*parent, color, key, settings, comm);
  });
}

weft_result weft_comm_abort(weft_comm* comm) {
  return weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft_comm::Check(comm));
    comm->communicator.Abort();
    return absl::OkStatus();
  });
}

void weft_comm_destroy(weft_comm* comm) {
  if (!weft_comm::Check(comm).ok()) return;
  comm->Delist();
  delete comm;
}

int weft_comm_rank(const weft_comm* comm) { return comm != nullptr ? comm->membership.rank : -1; }

int weft_comm_size(const weft_comm* comm) { return comm != nullptr ? comm->membership.size : -1; }

int weft_comm_branch(const weft_comm* comm, int rank) {
  if (rank < 0 || rank >= weft_comm_size(comm)) return -1;
  const std::vector<uint32_t>& branches = comm->communicator.plan().branches;
  return branches.empty() ? 0 : static_cast<int>(branches[rank]);
}

const char* weft_comm_algorithm(const weft_comm* comm) {
  return comm != nullptr && comm->communicator.on_hosts() ? "host" : "switch";
}

const char* weft_comm_algorithm_reason(weft_comm* comm) {
  thread_local std::array<char, 1024> reason;
  const weft_result result = weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft_comm::Check(comm));
    reason[comm->communicator.Where().reason.copy(reason.data(), reason.size() - 1)] = '\0';
    return absl::OkStatus();
  });
  return result == WEFT_OK ? reason.data() : weft_last_error();
}

weft_result weft_comm_stat(weft_comm* comm, weft_stat stat, uint64_t* value) {
  return weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft_comm::Check(comm));
    weft::Communicator& communicator = comm->communicator;
    const std::optional<uint64_t> own = weft::OwnStat(communicator, stat);
    if (!own || value == nullptr)
      return weft::ReadStat(communicator.Stats(), communicator.plan().chunk_bytes, stat, value);
    *value = *own;
    return absl::OkStatus();
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
