// libweft's C interface to collectives.
#include <absl/strings/str_cat.h>

#include "dataplane/base/status.h"
#include "dataplane/endpoint/communicator.h"
#include "dataplane/endpoint/handles.h"

struct weft_comm final : weft::Handle {
  weft_comm(const weft::Membership& joined, weft::Seat seat, const weft::Settings& settings)
      : Handle(joined), communicator(std::move(seat), settings) {}
  void Leave() override { communicator.Leave(); }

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

absl::Status CheckHandle(const weft_comm* comm) { return Handle::Check(comm, "communicator"); }

template <typename GetMembership>
absl::Status Init(weft_comm** out, GetMembership get_membership) {
  if (out == nullptr) return absl::InvalidArgumentError("the place for the communicator is NULL");
  *out = nullptr;
  WEFT_ASSIGN_OR_RETURN(const Settings settings, SettingsFrom(std::getenv));
  WEFT_ASSIGN_OR_RETURN(const Membership membership, get_membership());
  WEFT_ASSIGN_OR_RETURN(Seat seat, JoinGroup(settings, membership));
  auto comm = std::make_unique<weft_comm>(membership, std::move(seat), settings);
  // Opens the connections both ways, and shows that the path works.
  WEFT_RETURN_IF_ERROR(comm->communicator.Run({.collective = Collective::kBarrier}));
  comm->Enlist();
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
  comm->Delist();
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
    const weft::GroupPlan& plan = comm->communicator.plan();
    if (stat != WEFT_STAT_WINDOW_CHUNKS || value == nullptr) {
      return weft::ReadStat(comm->communicator.Stats(), plan.chunk_bytes, stat, value);
    }
    *value = plan.window;
    return absl::OkStatus();
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
