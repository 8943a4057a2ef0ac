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

// The weft_datatype of a C++ type.
template <typename T>
constexpr weft_datatype TypeOf() {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_integral_v<T>,
                "name the weft_datatype of any other element type");
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? WEFT_FLOAT32 : WEFT_FLOAT64;
  const int width = sizeof(T) == 8 ? 3 : static_cast<int>(sizeof(T) / 2);
  return static_cast<weft_datatype>(WEFT_INT8 + 2 * width + (std::is_unsigned_v<T> ? 1 : 0));
}

class Comm {
 public:
  static Comm FromEnv(const weft_comm_options& options = {}) {
    weft_comm* comm = nullptr;
    Check(weft_comm_init_with(&comm, nullptr, 0, 0, &options));
    return Comm(comm);
  }

  static Comm Join(const std::string& group, int rank, int size,
                   const weft_comm_options& options = {}) {
    weft_comm* comm = nullptr;
    Check(weft_comm_init_with(&comm, group.c_str(), rank, size, &options));
    return Comm(comm);
  }

  // With a negative color, get() of the result is null.
  Comm Split(int color, int key = 0, const weft_comm_options& options = {}) const {
    weft_comm* comm = nullptr;
    Check(weft_comm_split(get(), color, key, &options, &comm));
    return Comm(comm);
  }

  int rank() const { return weft_comm_rank(get()); }
  int size() const { return weft_comm_size(get()); }
  weft_comm* get() const { return comm_.get(); }
  std::string algorithm() const { return weft_comm_algorithm(get()); }
  std::string algorithm_reason() const { return weft_comm_algorithm_reason(get()); }

  void AllReduce(const void* in, void* out, size_t count, weft_datatype type, weft_op op) const {
    Check(weft_allreduce(get(), in, out, count, type, op));
  }
  template <typename T>
  void AllReduce(const T* in, T* out, size_t count, weft_op op = WEFT_SUM) const {
    AllReduce(in, out, count, Reduced<T>(op), op);
  }
  template <typename T>
  void Reduce(const T* in, T* out, size_t count, int root, weft_op op = WEFT_SUM) const {
    Check(weft_reduce(get(), in, out, count, Reduced<T>(op), op, root));
  }
  template <typename T>
  void ReduceScatter(const T* in, T* out, size_t count, weft_op op = WEFT_SUM) const {
    Check(weft_reduce_scatter(get(), in, out, count, Reduced<T>(op), op));
  }
  template <typename T>
  void Broadcast(T* data, size_t count, int root) const {
    Check(weft_broadcast(get(), data, data, count, TypeOf<T>(), root));
  }
  template <typename T>
  void AllGather(const T* in, T* out, size_t count) const {
    Check(weft_allgather(get(), in, out, count, TypeOf<T>()));
  }
  template <typename T>
  void AllToAll(const T* in, T* out, size_t count) const {
    Check(weft_alltoall(get(), in, out, count, TypeOf<T>()));
  }
  void Barrier() const { Check(weft_barrier(get())); }

  // Starts any of the weft_i* calls: Start(weft_iallreduce, in, out, count, WEFT_FLOAT32,
  // WEFT_SUM).
  template <typename Function, typename... Arguments>
  weft_call Start(Function function, Arguments... arguments) const {
    weft_call call = 0;
    Check(function(get(), arguments..., &call));
    return call;
  }
  void Wait(weft_call call) const { Check(weft_wait(get(), call)); }
  bool Test(weft_call call) const {
    int done = 0;
    Check(weft_test(get(), call, &done));
    return done != 0;
  }
  void Abort() const { Check(weft_comm_abort(get())); }

  uint64_t Stat(weft_stat stat) const {
    uint64_t value = 0;
    Check(weft_comm_stat(get(), stat, &value));
    return value;
  }

 private:
  explicit Comm(weft_comm* comm) : comm_(comm, weft_comm_destroy) {}

  // An array of T is too short for the pairs of minloc and maxloc.
  template <typename T>
  static weft_datatype Reduced(weft_op op) {
    if (weft_element_bytes(TypeOf<T>(), op) > sizeof(T))
      throw std::invalid_argument("minloc and maxloc take pairs; name their weft_datatype");
    return TypeOf<T>();
  }

  std::unique_ptr<weft_comm, void (*)(weft_comm*)> comm_;
};

}  // namespace weft
