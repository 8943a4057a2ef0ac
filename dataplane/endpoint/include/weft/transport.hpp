// <weft/transport.h> for C++17 and later: owning handles, and errors as exceptions.
#pragma once

#include <weft/transport.h>

#include <weft/weft.hpp>

namespace weft {

class TransportEndpoint {
 public:
  // Registered memory. It must not outlive its endpoint.
  class Region {
   public:
    uint64_t key() const { return endpoint_.get_deleter().key; }

   private:
    friend class TransportEndpoint;
    struct Deregister {
      uint64_t key;
      void operator()(weft_endpoint* endpoint) const { weft_deregister(endpoint, key); }
    };

    Region(weft_endpoint* endpoint, uint64_t key) : endpoint_(endpoint, {key}) {}
    std::unique_ptr<weft_endpoint, Deregister> endpoint_;
  };

  static TransportEndpoint FromEnv(uint32_t flags = 0) {
    weft_endpoint* endpoint = nullptr;
    Check(weft_endpoint_open_from_env(&endpoint, flags));
    return TransportEndpoint(endpoint);
  }

  static TransportEndpoint Alone(uint32_t flags = 0) {
    weft_endpoint* endpoint = nullptr;
    Check(weft_endpoint_open(&endpoint, flags));
    return TransportEndpoint(endpoint);
  }

  int rank() const { return weft_endpoint_rank(get()); }
  int size() const { return weft_endpoint_size(get()); }
  weft_address address(int rank) const { return weft_endpoint_address(get(), rank); }
  weft_endpoint* get() const { return endpoint_.get(); }

  [[nodiscard]] Region Register(void* base, size_t length, uint32_t flags) const {
    uint64_t key = 0;
    Check(weft_register(get(), base, length, flags, &key));
    return {get(), key};
  }

  // False if too many requests are unfinished; poll, then post again.
  [[nodiscard]] bool Post(const weft_request& request) const {
    const weft_result result = weft_post(get(), &request);
    if (result != WEFT_ERR_BUSY) Check(result);
    return result == WEFT_OK;
  }

  // Returns how many it took. A request that failed says so in its completion, and throws nothing.
  size_t Poll(weft_completion* completions, size_t most, int64_t timeout_us = -1) const {
    size_t count = 0;
    Check(weft_poll(get(), completions, most, timeout_us, &count));
    return count;
  }

  uint64_t Stat(weft_stat stat) const {
    uint64_t value = 0;
    Check(weft_endpoint_stat(get(), stat, &value));
    return value;
  }

 private:
  explicit TransportEndpoint(weft_endpoint* endpoint) : endpoint_(endpoint, weft_endpoint_close) {}

  std::unique_ptr<weft_endpoint, void (*)(weft_endpoint*)> endpoint_;
};

}  // namespace weft
