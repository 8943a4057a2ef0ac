/* libweft: messages, remote memory and atomics over the four delivery modes of UET.
 * Post a request, then poll for its completion. */
#ifndef WEFT_TRANSPORT_H
#define WEFT_TRANSPORT_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this header is C. */
#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One process's place on the fabric. Any thread may call it. While no thread does, a background
 * thread serves its peers' writes, reads and atomics. */
typedef struct weft_endpoint weft_endpoint;

/* Names an endpoint anywhere on the fabric. Pass it on by any means. */
typedef uint64_t weft_address;
#define WEFT_ANY_PEER ((weft_address)0)

typedef enum weft_mode {
  WEFT_RUD = 0,  /* Exactly once, in any order, over all paths. */
  WEFT_ROD = 1,  /* Exactly once and in order, over one path. */
  WEFT_RUDI = 2, /* At least once. Writes and reads of a WEFT_IDEMPOTENT region. */
  WEFT_UUD = 3   /* At most once. Sends of up to WEFT_STAT_CHUNK_BYTES. */
} weft_mode;

typedef enum weft_verb {
  WEFT_SEND = 0,
  WEFT_RECEIVE = 1, /* Takes one send, of any mode. */
  WEFT_TAGGED_SEND = 2,
  WEFT_TAGGED_RECEIVE = 3,
  WEFT_WRITE = 4,
  WEFT_READ = 5,
  WEFT_ATOMIC = 6,       /* Applies `buffer` to the target's elements, each atomically. */
  WEFT_FETCH_ATOMIC = 7, /* The same for one element, whose old value goes to `result`. */
  WEFT_NO_OP = 8,        /* Completes once the target has answered. */
  WEFT_REMOTE_WRITE = 9  /* Only in completions: a peer's write with immediate data has landed. */
} weft_verb;

/* T is the target's element, B the one in `buffer`, and C the one in `compare`. */
typedef enum weft_atomic {
  WEFT_ATOMIC_MIN = 0x00,
  WEFT_ATOMIC_MAX = 0x01,
  WEFT_ATOMIC_SUM = 0x02,
  WEFT_ATOMIC_DIFF = 0x03, /* T - B */
  WEFT_ATOMIC_PROD = 0x04,
  WEFT_ATOMIC_LOR = 0x05,
  WEFT_ATOMIC_LAND = 0x06,
  WEFT_ATOMIC_BOR = 0x07,
  WEFT_ATOMIC_BAND = 0x08,
  WEFT_ATOMIC_LXOR = 0x09,
  WEFT_ATOMIC_BXOR = 0x0a,
  WEFT_ATOMIC_READ = 0x0b,
  WEFT_ATOMIC_WRITE = 0x0c,
  WEFT_ATOMIC_CSWAP = 0x0d, /* B if C == T; and so on, with C on the left. One element. */
  WEFT_ATOMIC_CSWAP_NE = 0x0e,
  WEFT_ATOMIC_CSWAP_LE = 0x0f,
  WEFT_ATOMIC_CSWAP_LT = 0x10,
  WEFT_ATOMIC_CSWAP_GE = 0x11,
  WEFT_ATOMIC_CSWAP_GT = 0x12,
  WEFT_ATOMIC_MSWAP = 0x13 /* (T & C) ^ B */
} weft_atomic;

enum {
  /* Of a request. */
  WEFT_IMMEDIATE = 1 << 0,  /* A send or write carries `immediate` to the target's completion. */
  WEFT_DEFERRABLE = 1 << 1, /* A send waits here, not at the target, until it has a receive. Those
                               over 64 KiB always do. */
  WEFT_OTHER_JOB = 1 << 2,  /* The peer may be of another job. */
  WEFT_MORE = 1 << 3,       /* Another post or a poll follows at once, so send them together. */
  /* Of a region. Atomics need both rights. */
  WEFT_READABLE = 1 << 8,
  WEFT_WRITABLE = 1 << 9,
  WEFT_IDEMPOTENT = 1 << 10, /* A write may safely land again, even after it has completed. */
  /* Of a region, or of an endpoint's receives: admits WEFT_OTHER_JOB requests from any job. */
  WEFT_ANY_JOB = 1 << 11
};

/* Set the fields that the verb needs, and leave the rest 0. */
typedef struct weft_request {
  weft_verb verb;
  weft_mode mode;
  uint32_t flags;
  weft_address peer; /* For a receive: the only sender to take, or WEFT_ANY_PEER. */
  void* buffer;      /* Ours until the completion. It need not be registered. */
  size_t length;     /* In bytes, below 4 GiB. */
  uint64_t key;      /* Of the target's region, */
  uint64_t offset;   /* and the place in it. */
  uint64_t tag;
  uint64_t ignore; /* The bits of a tag that a receive does not compare. */
  uint64_t immediate;
  weft_atomic atomic;
  weft_datatype type; /* Of an atomic: any integer, WEFT_FLOAT32 or WEFT_FLOAT64. */
  const void* compare;
  void* result;
  void* context; /* Comes back in the completion. */
} weft_request;

typedef struct weft_completion {
  void* context;
  weft_verb verb;
  weft_result result;
  const char* error; /* NULL, or the cause of an error; valid while the endpoint is open. */
  weft_address peer;
  size_t length; /* The bytes that were placed. */
  uint64_t tag;
  uint64_t immediate;
  uint32_t flags; /* WEFT_IMMEDIATE if `immediate` came with the message. */
} weft_completion;

/* Attaches to the fabric of WEFT_CONTROLLER together with the job's other ranks, as
 * weft_comm_init_from_env does, and learns their addresses. `flags` is 0 or WEFT_ANY_JOB. */
WEFT_API weft_result weft_endpoint_open_from_env(weft_endpoint** endpoint, uint32_t flags);

/* Attaches alone, as rank 0 of 1. */
WEFT_API weft_result weft_endpoint_open(weft_endpoint** endpoint, uint32_t flags);

/* Abandons unfinished requests and frees the handle, which may be NULL. */
WEFT_API void weft_endpoint_close(weft_endpoint* endpoint);

/* -1 if `endpoint` is NULL. */
WEFT_API int weft_endpoint_rank(const weft_endpoint* endpoint);
WEFT_API int weft_endpoint_size(const weft_endpoint* endpoint);
/* The address of a rank, our own too. WEFT_ANY_PEER if there is no such rank. */
WEFT_API weft_address weft_endpoint_address(const weft_endpoint* endpoint, int rank);

/* Opens memory to the peers that are told `*key`. `flags` has at least one right. */
WEFT_API weft_result weft_register(weft_endpoint* endpoint, void* base, size_t length,
                                   uint32_t flags, uint64_t* key);
/* No peer touches the region once this has returned. */
WEFT_API weft_result weft_deregister(weft_endpoint* endpoint, uint64_t key);

/* Starts a request. Unless this returns an error, it gets exactly one completion. With 4096
 * requests or 4096 receives not yet polled, it returns WEFT_ERR_BUSY. */
WEFT_API weft_result weft_post(weft_endpoint* endpoint, const weft_request* request);

/* Takes up to `most` completions. With none, it waits for up to `timeout_us`; negative is no limit.
 * `*count` is 0 after a timeout. */
WEFT_API weft_result weft_poll(weft_endpoint* endpoint, weft_completion* completions, size_t most,
                               int64_t timeout_us, size_t* count);

WEFT_API weft_result weft_endpoint_stat(weft_endpoint* endpoint, weft_stat stat, uint64_t* value);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
