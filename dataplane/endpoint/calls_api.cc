// libweft's C interface to collectives.
#include <absl/strings/str_cat.h>

#include "dataplane/base/status.h"
#include "dataplane/endpoint/comm_handle.h"

namespace weft {
namespace {

// A call as the application made it. Types and operators have the wire's numbers.
struct Arguments {
  Collective collective{};
  const void* in = nullptr;
  void* out = nullptr;
  size_t count = 0;
  int type = 0;
  int op = 0;
  int root = 0;
};

template <typename Code>
auto Lookup(int code) {
  return code == (code & 0xff) ? InfoOf(static_cast<Code>(code)) : nullptr;
}

absl::Status CheckKind(const CollectiveInfo& collective, int type, int op) {
  if (collective.id == Collective::kBarrier) return absl::OkStatus();
  const DataTypeInfo* of_type = Lookup<DataType>(type);
  if (of_type == nullptr)
    return absl::InvalidArgumentError(absl::StrCat("unknown data type ", type));
  if (!collective.reduces) return absl::OkStatus();
  const ReduceOpInfo* of_op = Lookup<ReduceOp>(op);
  if (of_op == nullptr) return absl::InvalidArgumentError(absl::StrCat("unknown operator ", op));
  if (ElementBytes(of_type->id, of_op->id) != 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the operator ", std::string(of_op->name),
                                                 " takes integers, not ",
                                                 std::string(of_type->name)));
}

absl::Status CheckBuffers(const Call& call, const Membership& membership) {
  const Bytes in = call.Input(membership.rank, membership.size);
  const Bytes out = call.Output(membership.rank, membership.size);
  for (const Bytes buffer : {in, out}) {
    if (!buffer.empty() && buffer.data() == nullptr)
      return absl::InvalidArgumentError("a buffer is NULL");
  }
  if (!Overlap(in, out)) return absl::OkStatus();
  if (call.collective == Collective::kAllToAll)
    return absl::InvalidArgumentError("the input and the output of an all-to-all overlap");
  if (in.size() == out.size()) {
    if (in.data() == out.data()) return absl::OkStatus();
    return absl::InvalidArgumentError("the input and the output overlap without being the same");
  }
  const auto [block, whole] = in.size() < out.size() ? std::pair(in, out) : std::pair(out, in);
  if (block.data() == &whole[membership.rank * block.size()]) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "the input and the output overlap, but the smaller is not this rank's block of the larger");
}

absl::StatusOr<Call> Check(const weft_comm* comm, const Arguments& given) {
  WEFT_RETURN_IF_ERROR(weft_comm::Check(comm));
  WEFT_RETURN_IF_ERROR(CheckKind(*InfoOf(given.collective), given.type, given.op));
  if (given.count > kMaxCount)
    return absl::InvalidArgumentError(
        absl::StrCat("a count of ", given.count, " is over 2^48 - 1"));
  if (given.root < 0 || given.root >= comm->membership.size) {
    return absl::InvalidArgumentError(
        absl::StrCat("a group of ", comm->membership.size, " has no root ", given.root));
  }
  const Call call{given.collective,
                  static_cast<DataType>(given.type),
                  static_cast<ReduceOp>(given.op),
                  given.count,
                  given.in,
                  given.out,
                  static_cast<uint32_t>(given.root)};
  WEFT_RETURN_IF_ERROR(CheckBuffers(call, comm->membership));
  return call;
}

weft_result Run(weft_comm* comm, const Arguments& given) {
  return Guarded([&] {
    WEFT_ASSIGN_OR_RETURN(const Call call, Check(comm, given));
    return comm->communicator.Run(call);
  });
}

weft_result Start(weft_comm* comm, const Arguments& given, weft_call* number) {
  return Guarded([&] {
    WEFT_ASSIGN_OR_RETURN(const Call call, Check(comm, given));
    WEFT_ASSIGN_OR_RETURN(const uint64_t started, comm->communicator.Start(call));
    if (number != nullptr) *number = started;
    return absl::OkStatus();
  });
}

}  // namespace
}  // namespace weft

using enum weft::Collective;

// NOLINTBEGIN(readability-identifier-naming): C names.
extern "C" {

int weft_supports(weft_collective collective, weft_datatype type, weft_op op) {
  const auto index = static_cast<size_t>(collective);
  return index < weft::kCollectives.size() &&
         weft::CheckKind(weft::kCollectives[index], type, op).ok();
}

size_t weft_element_bytes(weft_datatype type, weft_op op) {
  if (weft_supports(WEFT_ALLREDUCE, type, op) == 0) return 0;
  return weft::ElementBytes(static_cast<weft::DataType>(type), static_cast<weft::ReduceOp>(op));
}

weft_result weft_allreduce(weft_comm* comm, const void* in, void* out, size_t count,
                           weft_datatype type, weft_op op) {
  return weft::Run(comm, {kAllReduce, in, out, count, type, op});
}

weft_result weft_iallreduce(weft_comm* comm, const void* in, void* out, size_t count,
                            weft_datatype type, weft_op op, weft_call* call) {
  return weft::Start(comm, {kAllReduce, in, out, count, type, op}, call);
}

weft_result weft_reduce(weft_comm* comm, const void* in, void* out, size_t count,
                        weft_datatype type, weft_op op, int root) {
  return weft::Run(comm, {kReduce, in, out, count, type, op, root});
}

weft_result weft_ireduce(weft_comm* comm, const void* in, void* out, size_t count,
                         weft_datatype type, weft_op op, int root, weft_call* call) {
  return weft::Start(comm, {kReduce, in, out, count, type, op, root}, call);
}

weft_result weft_reduce_scatter(weft_comm* comm, const void* in, void* out, size_t count,
                                weft_datatype type, weft_op op) {
  return weft::Run(comm, {kReduceScatter, in, out, count, type, op});
}

weft_result weft_ireduce_scatter(weft_comm* comm, const void* in, void* out, size_t count,
                                 weft_datatype type, weft_op op, weft_call* call) {
  return weft::Start(comm, {kReduceScatter, in, out, count, type, op}, call);
}

weft_result weft_broadcast(weft_comm* comm, const void* in, void* out, size_t count,
                           weft_datatype type, int root) {
  return weft::Run(comm, {kBroadcast, in, out, count, type, 0, root});
}

weft_result weft_ibroadcast(weft_comm* comm, const void* in, void* out, size_t count,
                            weft_datatype type, int root, weft_call* call) {
  return weft::Start(comm, {kBroadcast, in, out, count, type, 0, root}, call);
}

weft_result weft_allgather(weft_comm* comm, const void* in, void* out, size_t count,
                           weft_datatype type) {
  return weft::Run(comm, {kAllGather, in, out, count, type});
}

weft_result weft_iallgather(weft_comm* comm, const void* in, void* out, size_t count,
                            weft_datatype type, weft_call* call) {
  return weft::Start(comm, {kAllGather, in, out, count, type}, call);
}

weft_result weft_alltoall(weft_comm* comm, const void* in, void* out, size_t count,
                          weft_datatype type) {
  return weft::Run(comm, {kAllToAll, in, out, count, type});
}

weft_result weft_ialltoall(weft_comm* comm, const void* in, void* out, size_t count,
                           weft_datatype type, weft_call* call) {
  return weft::Start(comm, {kAllToAll, in, out, count, type}, call);
}

weft_result weft_barrier(weft_comm* comm) { return weft::Run(comm, {kBarrier}); }

weft_result weft_ibarrier(weft_comm* comm, weft_call* call) {
  return weft::Start(comm, {kBarrier}, call);
}

weft_result weft_wait(weft_comm* comm, weft_call call) {
  return weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft_comm::Check(comm));
    return comm->communicator.Wait(call);
  });
}

weft_result weft_test(weft_comm* comm, weft_call call, int* done) {
  return weft::Guarded([&] {
    WEFT_RETURN_IF_ERROR(weft_comm::Check(comm));
    if (done == nullptr) return absl::InvalidArgumentError("the place for `done` is NULL");
    const std::optional<absl::Status> outcome = comm->communicator.Test(call);
    *done = outcome ? 1 : 0;
    return outcome.value_or(absl::OkStatus());
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
