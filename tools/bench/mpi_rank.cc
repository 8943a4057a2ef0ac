// weft-bench-mpi SOCKET: one rank of `weft bench --peers`, started by mpirun.
#include <mpi.h>

#include <climits>
#include <deque>

#include "tools/bench/rank.h"

namespace weft::bench {
namespace {

MPI_Datatype TypeOf(DataType type, ReduceOp op) {
  if (op == ReduceOp::kMinLoc || op == ReduceOp::kMaxLoc) {
    // MPI's other pairs differ from Weft's in their layout or their padding.
    if (type == DataType::kFloat32) return MPI_FLOAT_INT;
    return type == DataType::kInt32 ? MPI_2INT : MPI_DATATYPE_NULL;
  }
  switch (type) {
    case DataType::kInt8:
      return MPI_INT8_T;
    case DataType::kUint8:
      return MPI_UINT8_T;
    case DataType::kInt16:
      return MPI_INT16_T;
    case DataType::kUint16:
      return MPI_UINT16_T;
    case DataType::kInt32:
      return MPI_INT32_T;
    case DataType::kUint32:
      return MPI_UINT32_T;
    case DataType::kInt64:
      return MPI_INT64_T;
    case DataType::kUint64:
      return MPI_UINT64_T;
    case DataType::kFloat32:
      return MPI_FLOAT;
    case DataType::kFloat64:
      return MPI_DOUBLE;
    default:
      return MPI_DATATYPE_NULL;
  }
}

MPI_Op OpOf(ReduceOp op) {
  switch (op) {
    case ReduceOp::kSum:
      return MPI_SUM;
    case ReduceOp::kProduct:
      return MPI_PROD;
    case ReduceOp::kMin:
      return MPI_MIN;
    case ReduceOp::kMax:
      return MPI_MAX;
    case ReduceOp::kLogicalAnd:
      return MPI_LAND;
    case ReduceOp::kLogicalOr:
      return MPI_LOR;
    case ReduceOp::kLogicalXor:
      return MPI_LXOR;
    case ReduceOp::kBitAnd:
      return MPI_BAND;
    case ReduceOp::kBitOr:
      return MPI_BOR;
    case ReduceOp::kBitXor:
      return MPI_BXOR;
    case ReduceOp::kMinLoc:
      return MPI_MINLOC;
    case ReduceOp::kMaxLoc:
      return MPI_MAXLOC;
    default:
      return MPI_OP_NULL;
  }
}

// MPI's default error handler ends the job. Trials are as ForPeers makes them.
class MpiLibrary final : public Library {
 public:
  MpiLibrary() {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  ~MpiLibrary() override { MPI_Finalize(); }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  std::string algorithm() const override {
    return "Open MPI " + std::to_string(OMPI_MAJOR_VERSION) + "." +
           std::to_string(OMPI_MINOR_VERSION) + "." + std::to_string(OMPI_RELEASE_VERSION) +
           " over TCP";
  }

  bool CanRun(const Trial& trial) const override {
    if (!InfoOf(trial.collective)->reduces) return trial.bytes() <= INT_MAX;
    return trial.count * trial.blocks() <= INT_MAX && OpOf(trial.op) != MPI_OP_NULL &&
           TypeOf(trial.type, trial.op) != MPI_DATATYPE_NULL;
  }

  void Call(const Trial& trial, void* in, void* out) override {
    const auto call = [&](auto blocking, auto starting, auto... arguments) {
      if (trial.in_flight == 1) {
        blocking(arguments..., MPI_COMM_WORLD);
      } else {
        starting(arguments..., MPI_COMM_WORLD, &started_.emplace_back());
      }
    };
    const auto count = static_cast<int>(trial.count);
    const auto bytes = static_cast<int>(trial.block_bytes());
    MPI_Datatype type = TypeOf(trial.type, trial.op);
    MPI_Op op = OpOf(trial.op);
    switch (trial.collective) {
      case Collective::kAllReduce:
        return call(MPI_Allreduce, MPI_Iallreduce, in, out, count, type, op);
      case Collective::kReduce:
        return call(MPI_Reduce, MPI_Ireduce, in, out, count, type, op, trial.root);
      case Collective::kReduceScatter:
        return call(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, in, out, count, type, op);
      case Collective::kBroadcast:
        return call(MPI_Bcast, MPI_Ibcast, out, bytes, MPI_BYTE, trial.root);
      case Collective::kAllGather:
        return call(MPI_Allgather, MPI_Iallgather, in, bytes, MPI_BYTE, out, bytes, MPI_BYTE);
      case Collective::kAllToAll:
        return call(MPI_Alltoall, MPI_Ialltoall, in, bytes, MPI_BYTE, out, bytes, MPI_BYTE);
      default:
        return call(MPI_Barrier, MPI_Ibarrier);
    }
  }

  void AwaitOldest() override {
    MPI_Wait(&started_.front(), MPI_STATUS_IGNORE);
    started_.pop_front();
  }
  void Barrier() override { MPI_Barrier(MPI_COMM_WORLD); }

 private:
  int rank_ = 0;
  int size_ = 0;
  std::deque<MPI_Request> started_;
};

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  return weft::bench::ServeTrials(argv[1],
                                  [] { return std::make_unique<weft::bench::MpiLibrary>(); });
}
