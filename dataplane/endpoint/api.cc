// libweft's C interface: it checks arguments, and turns statuses and exceptions into codes.
#include <absl/strings/str_cat.h>
#include <pthread.h>
#include <weft/weft.h>

#include <numeric>
#include <set>

#include "build_config.h"
#include "dataplane/base/status.h"
#include "dataplane/endpoint/communicator.h"

struct weft_comm {
  weft::Membership membership;
  unsigned generation;
  weft::Communicator communicator;
};

namespace weft {
namespace {

static_assert(WEFT_INT32 == static_cast<int>(DataType::kInt32) &&
              WEFT_FLOAT32 == static_cast<int>(DataType::kFloat32) &&
              WEFT_BFLOAT16 == static_cast<int>(DataType::kBfloat16) &&
              WEFT_FLOAT16 == static_cast<int>(DataType::kFloat16));
static_assert(WEFT_MIN == static_cast<int>(ReduceOp::kMin) &&
              WEFT_MAX == static_cast<int>(ReduceOp::kMax) &&
              WEFT_SUM == static_cast<int>(ReduceOp::kSum));

// The communicators of this process. A forked child starts a new generation with none: it has
// neither their threads nor their memory.
struct Registry {
  std::mutex mutex;
  std::set<weft_comm*> live;
};
Registry* registry = new Registry;  // Never destroyed, since exit handlers may still use it.
unsigned generation = 0;

[[gnu::constructor]] void WatchForks() {
  pthread_atfork(nullptr, nullptr, [] {
    registry = new Registry;
    ++generation;
  });
}

// Runs after the application's own exit handlers, which may still make calls.
[[gnu::destructor]] void LeaveAtExit() {
  const std::lock_guard lock(registry->mutex);
  for (weft_comm* comm : registry->live) comm->communicator.Leave();
}

// Plain bytes, so that it can still be read while a thread or the process is ending.
thread_local std::array<char, 1024> last_error{};

weft_result Report(const absl::Status& status) {
  if (status.ok()) return WEFT_OK;
  last_error[status.message().copy(last_error.data(), last_error.size() - 1)] = '\0';
  switch (status.code()) {
    case absl::StatusCode::kInvalidArgument:
      return WEFT_ERR_INVALID_ARGUMENT;
    case absl::StatusCode::kFailedPrecondition:
      return WEFT_ERR_MISMATCH;
    case absl::StatusCode::kAborted:
      return WEFT_ERR_RANK_LOST;
    case absl::StatusCode::kDeadlineExceeded:
      return WEFT_ERR_DEADLINE;
    case absl::StatusCode::kResourceExhausted:
      return WEFT_ERR_NO_ROOM;
    case absl::StatusCode::kUnavailable:
      return WEFT_ERR_FABRIC;
    default:
      return WEFT_ERR_SYSTEM;
  }
}

template <typename Body>
weft_result Guarded(Body body) {
  try {
    return Report(body());
  } catch (const std::exception& error) {
    return Report(absl::InternalError(error.what()));
  }
}

absl::Status CheckHandle(const weft_comm* comm) {
  if (comm == nullptr) return absl::InvalidArgumentError("the communicator is NULL");
  if (comm->generation == generation) return absl::OkStatus();
  return absl::InvalidArgumentError("a forked child cannot use its parent's communicator");
}

template <typename GetMembership>
absl::Status Init(weft_comm** out, GetMembership get_membership) {
  if (out == nullptr) return absl::InvalidArgumentError("the place for the communicator is NULL");
  *out = nullptr;
  WEFT_ASSIGN_OR_RETURN(const Settings settings, SettingsFrom(std::getenv));
  WEFT_ASSIGN_OR_RETURN(const Membership membership, get_membership());
  WEFT_ASSIGN_OR_RETURN(Seat seat, JoinGroup(settings, membership));
  std::unique_ptr<weft_comm> comm(
      new weft_comm{membership, generation, {std::move(seat), settings}});
  // Opens the connections both ways, and shows that the path works.
  WEFT_RETURN_IF_ERROR(comm->communicator.Run({.collective = Collective::kBarrier}));
  const std::lock_guard lock(registry->mutex);
  registry->live.insert(comm.get());
  *out = comm.release();
  return absl::OkStatus();
}

absl::StatusOr<Call> AllReduceCall(const void* in, void* out, size_t count, int type, int op) {
  const DataTypeInfo* info = type == (type & 0xff) ? InfoOf(static_cast<DataType>(type)) : nullptr;
  if (info == nullptr) return absl::InvalidArgumentError(absl::StrCat("unknown data type ", type));
  if (op != (op & 0xff) || InfoOf(static_cast<ReduceOp>(op)) == nullptr) {
    return absl::InvalidArgumentError(absl::StrCat("unknown operator ", op));
  }
  if (count > kMaxCount) {
    return absl::InvalidArgumentError(absl::StrCat("a count of ", count, " is over 2^48 - 1"));
  }
  if (count > 0 && (in == nullptr || out == nullptr)) {
    return absl::InvalidArgumentError("a buffer is NULL");
  }
  const auto from = reinterpret_cast<uintptr_t>(in);
  const auto to = reinterpret_cast<uintptr_t>(out);
  if (from != to && std::max(from, to) - std::min(from, to) < count * info->bytes) {
    return absl::InvalidArgumentError("the input and the output overlap without being the same");
  }
  return Call{Collective::kAllReduce, info->id, static_cast<ReduceOp>(op), count, in, out};
}

absl::StatusOr<uint64_t> ReadStat(Communicator& communicator, weft_stat stat) {
  const HostStats stats = communicator.Stats();
  switch (stat) {
    case WEFT_STAT_BYTES_SENT:
      return stats.bytes_sent;
    case WEFT_STAT_BYTES_RECEIVED:
      return stats.bytes_received;
    case WEFT_STAT_RETRANSMISSIONS:
      return stats.retransmissions;
    case WEFT_STAT_DROPS:
      return std::reduce(stats.drops.counts().begin(), stats.drops.counts().end());
    case WEFT_STAT_CHUNK_BYTES:
      return communicator.plan().chunk_bytes;
    case WEFT_STAT_WINDOW_CHUNKS:
      return communicator.plan().window;
  }
  return absl::InvalidArgumentError(absl::StrCat("unknown statistic ", stat));
}

}  // namespace
}  // namespace weft

// NOLINTBEGIN(readability-identifier-naming): C names.
extern "C" {

weft_result weft_comm_init_from_env(weft_comm** comm) {
  return weft::Guarded(
      [&] { return weft::Init(comm, [] { return weft::MembershipFrom(std::getenv); }); });
}

weft_result weft_comm_init(weft_comm** comm, const char* group, int rank, int size) {
  return weft::Guarded([&] {
    return weft::Init(comm, [&]() -> absl::StatusOr<weft::Membership> {
      if (group == nullptr) return absl::InvalidArgumentError("the group's name is NULL");
      return weft::Membership{group, rank, size};
    });
  });
}

void weft_comm_destroy(weft_comm* comm) {
  if (!weft::CheckHandle(comm).ok()) return;
  {
    const std::lock_guard lock(weft::registry->mutex);
    weft::registry->live.erase(comm);
  }
  delete comm;
}

int weft_comm_rank(const weft_comm* comm) { return comm != nullptr ? comm->membership.rank : -1; }

int weft_comm_size(const weft_comm* comm) { return comm != nullptr ? comm->membership.size : -1; }

weft_result weft_allreduce(weft_comm* comm, const void* in, void* out, size_t count,
                           weft_datatype type, weft_op op) {
  return weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft::CheckHandle(comm));
    WEFT_ASSIGN_OR_RETURN(const weft::Call call, weft::AllReduceCall(in, out, count, type, op));
    return comm->communicator.Run(call);
  });
}

weft_result weft_barrier(weft_comm* comm) {
  return weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft::CheckHandle(comm));
    return comm->communicator.Run({.collective = weft::Collective::kBarrier});
  });
}

const char* weft_comm_algorithm(const weft_comm* /*comm*/) { return "switch"; }

weft_result weft_comm_stat(weft_comm* comm, weft_stat stat, uint64_t* value) {
  return weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft::CheckHandle(comm));
    if (value == nullptr) return absl::InvalidArgumentError("the place for the value is NULL");
    WEFT_ASSIGN_OR_RETURN(*value, weft::ReadStat(comm->communicator, stat));
    return absl::OkStatus();
  });
}

const char* weft_last_error() { return weft::last_error.data(); }

const char* weft_version() { return WEFT_VERSION; }

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
