// weft-bench-mpi SOCKET: one rank of `weft bench --peers`, started by mpirun.
#include <mpi.h>

#include "tools/bench/rank.h"

namespace weft::bench {
namespace {

// MPI's default error handler ends the job.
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

  void AllReduce(const Trial& trial, void* in, void* out) override {
    MPI_Op op = MPI_SUM;
    if (trial.op == ReduceOp::kMin) op = MPI_MIN;
    if (trial.op == ReduceOp::kMax) op = MPI_MAX;
    MPI_Allreduce(trial.in_place ? MPI_IN_PLACE : in, out, static_cast<int>(trial.count),
                  trial.type == DataType::kInt32 ? MPI_INT32_T : MPI_FLOAT, op, MPI_COMM_WORLD);
  }
  void Barrier() override { MPI_Barrier(MPI_COMM_WORLD); }

 private:
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  return weft::bench::ServeTrials(argv[1],
                                  [] { return std::make_unique<weft::bench::MpiLibrary>(); });
}
