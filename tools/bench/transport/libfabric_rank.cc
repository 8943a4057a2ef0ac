// weft-bench-libfabric SOCKET RANK RANKS: one rank of `weft bench transport --peers`.
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <cstring>
#include <stdexcept>
#include <thread>
#include <utility>

#include "tools/bench/transport/rank.h"

namespace weft::bench::transport {
namespace {

constexpr const char* kProvider = "tcp;ofi_rxm";

void Check(ssize_t result, const char* call) {
  if (result < 0)
    throw std::runtime_error(absl::StrCat(call, ": ", fi_strerror(static_cast<int>(-result))));
}

struct Close {
  void operator()(fi_info* info) const { fi_freeinfo(info); }
  void operator()(auto* object) const { fi_close(&object->fid); }
};
template <typename Object>
using Owned = std::unique_ptr<Object, Close>;

// `open` takes the place to put the object.
template <typename Object>
Owned<Object> Open(const char* call, auto open) {
  Object* object = nullptr;
  Check(open(&object), call);
  return Owned<Object>(object);
}

Owned<fi_info> FindProvider() {
  const Owned<fi_info> hints(fi_allocinfo());
  hints->caps = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_SOURCE;
  hints->addr_format = FI_SOCKADDR_IN;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;  // Spares it its locks.
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->fabric_attr->prov_name = strdup(kProvider);
  return Open<fi_info>("fi_getinfo", [&](fi_info** info) {
    return fi_getinfo(FI_VERSION(1, 17), "127.0.0.1", nullptr, FI_SOURCE, hints.get(), info);
  });
}

// It has one mode, which is reliable, and chooses for itself which sends wait for their receive.
class LibfabricLibrary final : public Library {
 public:
  LibfabricLibrary(Board& board, int rank, int ranks) : rank_(rank) {
    OpenEndpoint();
    Meet(board, ranks);
  }

  int rank() const override { return rank_; }
  std::string description() const override {
    return absl::StrCat("libfabric ", FI_MAJOR(fi_version()), ".", FI_MINOR(fi_version()), " ",
                        info_->fabric_attr->prov_name);
  }

  uint64_t Register(MutableBytes region) override {
    region_ = Open<fid_mr>("fi_mr_reg", [&](fid_mr** out) {
      return fi_mr_reg(domain_.get(), region.data(), region.size(),
                       FI_REMOTE_READ | FI_REMOTE_WRITE, 0, ++last_key_, 0, out, nullptr);
    });
    return fi_mr_key(region_.get());
  }
  void Deregister() override { region_.reset(); }

  bool Post(const Request& request) override {
    if (request.buffer.size() > info_->tx_attr->inject_size ||
        !(IsSend(request.op) || IsWrite(request.op))) {
      return Posted(Start(request), NameOf(request.op));
    }
    if (!Posted(Inject(request), NameOf(request.op))) return false;
    injected_.push_back({Completion::Kind::kRequest, request.context});
    return true;
  }

  bool PostReceive(bool tagged, MutableBytes buffer, void* context) override {
    fid_ep* ep = endpoint_.get();
    return Posted(
        tagged
            ? fi_trecv(ep, buffer.data(), buffer.size(), nullptr, FI_ADDR_UNSPEC, kTag, 0, context)
            : fi_recv(ep, buffer.data(), buffer.size(), nullptr, FI_ADDR_UNSPEC, context),
        "receive");
  }

  // It never sleeps, since a queue that can be slept on is slower to read. It does yield: if two
  // ranks that spin land on one core, each message takes a whole time slice.
  std::span<const Completion> Poll(Duration timeout) override {
    completions_.clear();
    std::swap(completions_, injected_);
    ReadQueue();
    // Room can come without a completion, so the caller should try again at once.
    if (std::exchange(refused_, false)) timeout = {};
    if (!completions_.empty() || timeout == Duration()) return completions_;
    for (const Time give_up = Clock::now() + timeout;
         completions_.empty() && Clock::now() < give_up;) {
      std::this_thread::yield();
      ReadQueue();
    }
    return completions_;
  }

 private:
  // False if there is no room for it now.
  bool Posted(ssize_t result, const char* call) {
    if (result == -FI_EAGAIN) {
      refused_ = true;
      return false;
    }
    Check(result, call);
    return true;
  }

  void OpenEndpoint() {
    fabric_ = Open<fid_fabric>(
        "fi_fabric", [&](auto out) { return fi_fabric(info_->fabric_attr, out, nullptr); });
    domain_ = Open<fid_domain>(
        "fi_domain", [&](auto out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });
    fi_av_attr table{.type = FI_AV_TABLE, .count = kMostRanks};
    peers_ = Open<fid_av>(
        "fi_av_open", [&](auto out) { return fi_av_open(domain_.get(), &table, out, nullptr); });
    fi_cq_attr queue{.size = 8192, .format = FI_CQ_FORMAT_DATA, .wait_obj = FI_WAIT_NONE};
    queue_ = Open<fid_cq>(
        "fi_cq_open", [&](auto out) { return fi_cq_open(domain_.get(), &queue, out, nullptr); });
    endpoint_ = Open<fid_ep>("fi_endpoint", [&](auto out) {
      return fi_endpoint(domain_.get(), info_.get(), out, nullptr);
    });
    Check(fi_ep_bind(endpoint_.get(), &peers_->fid, 0), "fi_ep_bind");
    Check(fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
    Check(fi_enable(endpoint_.get()), "fi_enable");
  }

  // Entered in order, each rank's address in the table is its number.
  void Meet(Board& board, int ranks) {
    size_t length = board.addresses[rank_].size();
    Check(fi_getname(&endpoint_->fid, board.addresses[rank_].data(), &length), "fi_getname");
    for (const uint64_t ticket = board.barrier.Arrive(ranks); !board.barrier.Passed(ticket);) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    for (int peer = 0; peer < ranks; ++peer) {
      Check(fi_av_insert(peers_.get(), board.addresses[peer].data(), 1, nullptr, 0, nullptr),
            "fi_av_insert");
    }
  }

  // The quicker way for small messages, which gives no completion.
  ssize_t Inject(const Request& request) {
    fid_ep* ep = endpoint_.get();
    const void* data = request.buffer.data();
    const size_t bytes = request.buffer.size();
    switch (request.op) {
      case Op::kTaggedSend:
        return fi_tinject(ep, data, bytes, request.peer, kTag);
      case Op::kWrite:
        return fi_inject_write(ep, data, bytes, request.peer, request.offset, request.key);
      case Op::kWriteImmediate:
        return fi_inject_writedata(ep, data, bytes, request.immediate, request.peer, request.offset,
                                   request.key);
      default:
        return fi_inject(ep, data, bytes, request.peer);
    }
  }

  ssize_t Start(const Request& request) {
    fid_ep* ep = endpoint_.get();
    const auto& [op, mode, peer, buffer, key, offset, immediate, compare, fetched, more, context] =
        request;
    void* data = buffer.data();
    switch (op) {
      case Op::kTaggedSend:
        return fi_tsend(ep, data, buffer.size(), nullptr, peer, kTag, context);
      case Op::kWrite:
        return fi_write(ep, data, buffer.size(), nullptr, peer, offset, key, context);
      case Op::kWriteImmediate:
        return fi_writedata(ep, data, buffer.size(), nullptr, immediate, peer, offset, key,
                            context);
      case Op::kRead:
        return fi_read(ep, data, buffer.size(), nullptr, peer, offset, key, context);
      case Op::kAtomic:
        return fi_atomic(ep, data, 1, nullptr, peer, offset, key, FI_UINT64, FI_SUM, context);
      case Op::kFetchAtomic:
        return fi_fetch_atomic(ep, data, 1, nullptr, fetched, nullptr, peer, offset, key, FI_UINT64,
                               FI_SUM, context);
      case Op::kCompareSwap:
        return fi_compare_atomic(ep, data, 1, nullptr, compare, nullptr, fetched, nullptr, peer,
                                 offset, key, FI_UINT64, FI_CSWAP, context);
      default:
        return fi_send(ep, data, buffer.size(), nullptr, peer, context);
    }
  }

  void ReadQueue() {
    const ssize_t count =
        fi_cq_readfrom(queue_.get(), entries_.data(), entries_.size(), senders_.data());
    if (count == -FI_EAGAIN) return;
    if (count == -FI_EAVAIL) {
      fi_cq_err_entry error{};
      Check(fi_cq_readerr(queue_.get(), &error, 0), "fi_cq_readerr");
      Check(-error.err, "a request failed");
    }
    Check(count, "fi_cq_readfrom");
    for (ssize_t i = 0; i < count; ++i) {
      const fi_cq_data_entry& entry = entries_[i];
      Completion::Kind kind = Completion::Kind::kRequest;
      if ((entry.flags & FI_RECV) != 0) kind = Completion::Kind::kReceive;
      if ((entry.flags & FI_REMOTE_WRITE) != 0) kind = Completion::Kind::kRemoteWrite;
      completions_.push_back(
          {kind, entry.op_context, static_cast<int>(senders_[i]), entry.len, entry.data});
    }
  }

  const int rank_;
  const Owned<fi_info> info_ = FindProvider();
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> peers_;
  Owned<fid_cq> queue_;
  Owned<fid_ep> endpoint_;
  Owned<fid_mr> region_;
  uint64_t last_key_ = 0;
  bool refused_ = false;
  std::array<fi_cq_data_entry, kMostCompletions> entries_{};
  std::array<fi_addr_t, kMostCompletions> senders_{};
  std::vector<Completion> injected_;
  std::vector<Completion> completions_;
};

}  // namespace
}  // namespace weft::bench::transport

int main(int argc, char** argv) {
  namespace transport = weft::bench::transport;
  int rank = 0;
  int ranks = 0;
  if (argc != 4 || !absl::SimpleAtoi(argv[2], &rank) || !absl::SimpleAtoi(argv[3], &ranks))
    return 2;
  // Or it would load every provider, and some of them look at the machine's devices.
  setenv("FI_PROVIDER", "tcp,ofi_rxm", 1);
  setenv("FI_TCP_IFACE", "lo", 1);
  return transport::ServeTrials(argv[1], [&](transport::Board& board) {
    return std::make_unique<transport::LibfabricLibrary>(board, rank, ranks);
  });
}
