// weft-bench-rank SOCKET: one rank of `weft bench`, on libweft's public interface.
#include <weft/weft.hpp>

#include "tools/bench/rank.h"

namespace weft::bench {
namespace {

class WeftLibrary final : public Library {
 public:
  int rank() const override { return comm_.rank(); }
  int size() const override { return comm_.size(); }
  std::string algorithm() const override { return weft_comm_algorithm(comm_.get()); }

  void AllReduce(const Trial& trial, void* in, void* out) override {
    comm_.AllReduce(in, out, trial.count, static_cast<weft_datatype>(trial.type),
                    static_cast<weft_op>(trial.op));
  }
  void Barrier() override { comm_.Barrier(); }

  WireCounts Wire() override {
    return {comm_.Stat(WEFT_STAT_BYTES_SENT), comm_.Stat(WEFT_STAT_BYTES_RECEIVED),
            comm_.Stat(WEFT_STAT_RETRANSMISSIONS)};
  }

 private:
  Comm comm_ = Comm::FromEnv();
};

}  // namespace
}  // namespace weft::bench

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  return weft::bench::ServeTrials(argv[1],
                                  [] { return std::make_unique<weft::bench::WeftLibrary>(); });
}
