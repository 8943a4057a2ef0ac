// weft-bench-gloo SOCKET RANK SIZE DIRECTORY: one rank of `weft bench --peers`.
#include <gloo/allreduce.h>
#include <gloo/barrier.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>

#include "tools/bench/rank.h"

namespace weft::bench {
namespace {

// It makes the calls that PyTorch's Gloo backend makes.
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
  std::string algorithm() const override { return "Gloo's ring over TCP"; }

  void AllReduce(const Trial& trial, void* in, void* out) override {
    if (trial.type == DataType::kInt32) {
      Reduce(trial, static_cast<int32_t*>(in), static_cast<int32_t*>(out));
    } else {
      Reduce(trial, static_cast<float*>(in), static_cast<float*>(out));
    }
  }

  void Barrier() override {
    gloo::BarrierOptions options(context_);
    gloo::barrier(options);
  }

 private:
  template <typename T>
  void Reduce(const Trial& trial, T* in, T* out) {
    void (*combine)(void*, const void*, const void*, size_t) = gloo::sum<T>;
    if (trial.op == ReduceOp::kMin) combine = gloo::min<T>;
    if (trial.op == ReduceOp::kMax) combine = gloo::max<T>;
    gloo::AllreduceOptions options(context_);
    if (!trial.in_place) options.setInput(in, trial.count);
    options.setOutput(out, trial.count);
    options.setReduceFunction(combine);
    gloo::allreduce(options);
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
