// weft-bench-rank SOCKET: one rank of `weft bench`, on libweft's public interface.
#include <deque>
#include <weft/weft.hpp>

#include "tools/bench/rank.h"

namespace weft::bench {
namespace {

class WeftLibrary final : public Library {
 public:
  int rank() const override { return comm_.rank(); }
  int size() const override { return comm_.size(); }
  std::string algorithm() const override { return comm_.algorithm(); }
  std::string algorithm_reason() const override { return comm_.algorithm_reason(); }

  void Call(const Trial& trial, void* in, void* out) override {
    const auto call = [&](auto blocking, auto starting, auto... arguments) {
      if (trial.in_flight == 1) return Check(blocking(comm_.get(), arguments...));
      started_.push_back(comm_.Start(starting, arguments...));
    };
    const size_t count = trial.count;
    const auto type = static_cast<weft_datatype>(trial.type);
    const auto op = static_cast<weft_op>(trial.op);
    switch (trial.collective) {
      case Collective::kAllReduce:
        return call(weft_allreduce, weft_iallreduce, in, out, count, type, op);
      case Collective::kReduce:
        return call(weft_reduce, weft_ireduce, in, out, count, type, op, trial.root);
      case Collective::kReduceScatter:
        return call(weft_reduce_scatter, weft_ireduce_scatter, in, out, count, type, op);
      case Collective::kBroadcast:
        return call(weft_broadcast, weft_ibroadcast, in, out, count, type, trial.root);
      case Collective::kAllGather:
        return call(weft_allgather, weft_iallgather, in, out, count, type);
      case Collective::kAllToAll:
        return call(weft_alltoall, weft_ialltoall, in, out, count, type);
      default:
        return call(weft_barrier, weft_ibarrier);
    }
  }

  void AwaitOldest() override {
    comm_.Wait(started_.front());
    started_.pop_front();
  }
  void Barrier() override { comm_.Barrier(); }

  WireCounts Wire() override {
    return {comm_.Stat(WEFT_STAT_BYTES_SENT), comm_.Stat(WEFT_STAT_BYTES_RECEIVED),
            comm_.Stat(WEFT_STAT_RETRANSMISSIONS)};
  }
  uint64_t Moves() override { return comm_.Stat(WEFT_STAT_MOVES); }

 private:
  Comm comm_ = Comm::FromEnv();
  std::deque<weft_call> started_;
};

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  return weft::bench::ServeTrials(argv[1],
                                  [] { return std::make_unique<weft::bench::WeftLibrary>(); });
}
