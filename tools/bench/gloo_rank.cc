// weft-bench-gloo SOCKET RANK SIZE DIRECTORY: one rank of `weft bench --peers`.
#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/alltoall.h>
#include <gloo/barrier.h>
#include <gloo/broadcast.h>
#include <gloo/math.h>
#include <gloo/reduce.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>

#include "tools/bench/rank.h"

namespace weft::bench {
namespace {

using Combine = void (*)(void*, const void*, const void*, size_t);

template <typename T>
Combine CombineOf(ReduceOp op) {
  if (op == ReduceOp::kSum) return gloo::sum<T>;
  if (op == ReduceOp::kProduct) return gloo::product<T>;
  if (op == ReduceOp::kMin) return gloo::min<T>;
  if (op == ReduceOp::kMax) return gloo::max<T>;
  return nullptr;
}

// Calls `use` with a value of that type, unless it is a float of under 32 bits.
template <typename Use>
void WithType(DataType type, Use use) {
  if (type == DataType::kInt8) use(int8_t{});
  if (type == DataType::kUint8) use(uint8_t{});
  if (type == DataType::kInt16) use(int16_t{});
  if (type == DataType::kUint16) use(uint16_t{});
  if (type == DataType::kInt32) use(int32_t{});
  if (type == DataType::kUint32) use(uint32_t{});
  if (type == DataType::kInt64) use(int64_t{});
  if (type == DataType::kUint64) use(uint64_t{});
  if (type == DataType::kFloat32) use(float{});
  if (type == DataType::kFloat64) use(double{});
}

// It makes the calls that PyTorch's Gloo backend makes. Trials are as ForPeers makes them.
class GlooLibrary final : public Library {
 public:
  GlooLibrary(int rank, int size, const std::string& directory) {
    const auto context = std::make_shared<gloo::rendezvous::Context>(rank, size);
    context->setTimeout(std::chrono::minutes(10));
    gloo::rendezvous::FileStore store(directory);
    std::shared_ptr<gloo::transport::Device> device =
        gloo::transport::tcp::CreateDevice("127.0.0.1");
    context->connectFullMesh(store, device);
    context_ = context;
  }

  int rank() const override { return context_->rank; }
  int size() const override { return context_->size; }
  std::string algorithm() const override { return "Gloo over TCP"; }

  bool CanRun(const Trial& trial) const override {
    if (trial.in_flight > 1 || trial.collective == Collective::kReduceScatter) return false;
    bool can = !InfoOf(trial.collective)->reduces;
    WithType(trial.type, [&]<typename T>(T) { can |= CombineOf<T>(trial.op) != nullptr; });
    return can;
  }

  void Call(const Trial& trial, void* in, void* out) override {
    if (InfoOf(trial.collective)->reduces) {
      WithType(trial.type,
               [&]<typename T>(T) { Reduce(trial, static_cast<T*>(in), static_cast<T*>(out)); });
    } else if (trial.collective == Collective::kBarrier) {
      Barrier();
    } else {
      Copy(trial, static_cast<uint8_t*>(in), static_cast<uint8_t*>(out));
    }
  }

  void Barrier() override {
    gloo::BarrierOptions options(context_);
    gloo::barrier(options);
  }

 private:
  template <typename T>
  void Reduce(const Trial& trial, T* in, T* out) {
    const auto describe = [&](auto& options) {
      options.setInput(in, trial.count);
      options.setOutput(out, trial.count);
      options.setReduceFunction(CombineOf<T>(trial.op));
    };
    if (trial.collective == Collective::kAllReduce) {
      gloo::AllreduceOptions options(context_);
      describe(options);
      gloo::allreduce(options);
    } else {
      gloo::ReduceOptions options(context_);
      describe(options);
      options.setRoot(trial.root);
      gloo::reduce(options);
    }
  }

  void Copy(const Trial& trial, uint8_t* in, uint8_t* out) {
    if (trial.collective == Collective::kBroadcast) {
      gloo::BroadcastOptions options(context_);
      options.setOutput(out, trial.bytes());
      options.setRoot(trial.root);
      gloo::broadcast(options);
    } else if (trial.collective == Collective::kAllGather) {
      gloo::AllgatherOptions options(context_);
      options.setInput(in, trial.block_bytes());
      options.setOutput(out, trial.bytes());
      gloo::allgather(options);
    } else {
      gloo::AlltoallOptions options(context_);
      options.setInput(in, trial.bytes());
      options.setOutput(out, trial.bytes());
      gloo::alltoall(options);
    }
  }

  std::shared_ptr<gloo::Context> context_;
};

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  return weft::bench::ServeTrials(argv[1], [&] {
    return std::make_unique<weft::bench::GlooLibrary>(std::stoi(argv[2]), std::stoi(argv[3]),
                                                      argv[4]);
  });
}
