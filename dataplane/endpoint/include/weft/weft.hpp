// libweft for C++17 and later: an owning handle, and errors as exceptions.
#pragma once

#include <weft/weft.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace weft {

class Error : public std::runtime_error {
 public:
  explicit Error(weft_result code) : std::runtime_error(weft_last_error()), code_(code) {}
  weft_result code() const { return code_; }

 private:
  weft_result code_;
};

inline void Check(weft_result result) {
  if (result != WEFT_OK) throw Error(result);
}

class Comm {
 public:
  static Comm FromEnv() {
    weft_comm* comm = nullptr;
    Check(weft_comm_init_from_env(&comm));
    return Comm(comm);
  }

  static Comm Join(const std::string& group, int rank, int size) {
    weft_comm* comm = nullptr;
    Check(weft_comm_init(&comm, group.c_str(), rank, size));
    return Comm(comm);
  }

  int rank() const { return weft_comm_rank(get()); }
  int size() const { return weft_comm_size(get()); }
  weft_comm* get() const { return comm_.get(); }

  void AllReduce(const void* in, void* out, size_t count, weft_datatype type, weft_op op) const {
    Check(weft_allreduce(get(), in, out, count, type, op));
  }

  template <typename T>
  void AllReduce(const T* in, T* out, size_t count, weft_op op = WEFT_SUM) const {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, int32_t>,
                  "name the weft_datatype of any other element type");
    AllReduce(in, out, count, std::is_same_v<T, float> ? WEFT_FLOAT32 : WEFT_INT32, op);
  }

  void Barrier() const { Check(weft_barrier(get())); }

  uint64_t Stat(weft_stat stat) const {
    uint64_t value = 0;
    Check(weft_comm_stat(get(), stat, &value));
    return value;
  }

 private:
  explicit Comm(weft_comm* comm) : comm_(comm, weft_comm_destroy) {}

  std::unique_ptr<weft_comm, void (*)(weft_comm*)> comm_;
};

}  // namespace weft
