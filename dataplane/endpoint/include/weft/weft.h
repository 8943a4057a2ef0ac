/* libweft: collectives that a Weft switch reduces. Link with `pkg-config --libs weft`. */
#ifndef WEFT_WEFT_H
#define WEFT_WEFT_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this header is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEFT_API __attribute__((visibility("default")))

/* After any error of a collective but WEFT_ERR_INVALID_ARGUMENT the group is over, and further
 * calls give the same error. weft_last_error() names the cause and the ranks concerned. */
typedef enum weft_result {
  WEFT_OK = 0,
  WEFT_ERR_INVALID_ARGUMENT = 1, /* Nothing was sent; the call can be made again. */
  WEFT_ERR_MISMATCH = 2,         /* Ranks disagree on the call, or on the group. */
  WEFT_ERR_RANK_LOST = 3,        /* A rank died or left. */
  WEFT_ERR_DEADLINE = 4,         /* Ranks or the switch were silent past the deadline. */
  WEFT_ERR_NO_ROOM = 5,          /* The switch or the pod cannot take another group. */
  WEFT_ERR_FABRIC = 6,           /* The switch or the controller cannot be reached. */
  WEFT_ERR_SYSTEM = 7,           /* The operating system refused something. */
  WEFT_ERR_REFUSED = 8, /* By the pod: the token, or this rank. Or by a request's target. */
  /* Only from <weft/transport.h>. */
  WEFT_ERR_TRUNCATED = 9, /* The message was longer than the receive, which holds its start. */
  WEFT_ERR_BUSY = 10      /* Too many requests are unfinished; poll, then post again. */
} weft_result;

typedef enum weft_datatype {
  WEFT_INT32 = 0x04,
  WEFT_FLOAT32 = 0x0a,
  WEFT_BFLOAT16 = 0x10,
  WEFT_FLOAT16 = 0x11,
  /* Only for atomics. */
  WEFT_INT8 = 0x00,
  WEFT_UINT8 = 0x01,
  WEFT_INT16 = 0x02,
  WEFT_UINT16 = 0x03,
  WEFT_UINT32 = 0x05,
  WEFT_INT64 = 0x06,
  WEFT_UINT64 = 0x07,
  WEFT_FLOAT64 = 0x0b
} weft_datatype;

typedef enum weft_op { WEFT_MIN = 0, WEFT_MAX = 1, WEFT_SUM = 2 } weft_op;

/* One rank's handle on a group. Calls on one handle from several threads run one after another. */
typedef struct weft_comm weft_comm;

/* Joins the group that the environment names, and returns once all its ranks have:
 *   WEFT_CONTROLLER       the fabric; `weft run` sets it
 *   WEFT_POD, WEFT_TOKEN  from `weft pod env`; a lab's own pod unless set
 *   WEFT_RANK, WEFT_SIZE  or else the variables of mpirun, srun or torchrun
 *   WEFT_GROUP            the group's name; "world" unless set
 *   WEFT_DEADLINE         how long to wait for a silent rank, such as 30s or 2m; 10m unless set */
WEFT_API weft_result weft_comm_init_from_env(weft_comm** comm);

/* The same, with the group given: ranks that pass one name form one group. */
WEFT_API weft_result weft_comm_init(weft_comm** comm, const char* group, int rank, int size);

/* Leaves the group and frees the handle, which may be NULL. A normal exit also leaves. */
WEFT_API void weft_comm_destroy(weft_comm* comm);

/* -1 if `comm` is NULL. */
WEFT_API int weft_comm_rank(const weft_comm* comm);
WEFT_API int weft_comm_size(const weft_comm* comm);

/* Reduces `count` elements over all ranks, in rank order, and gives every rank the same bits.
 * `in` and `out` are the same buffer or do not overlap, and may have any alignment. After an error
 * `out` holds no meaningful value. Neither is touched once the call has returned. */
WEFT_API weft_result weft_allreduce(weft_comm* comm, const void* in, void* out, size_t count,
                                    weft_datatype type, weft_op op);

/* Returns once every rank has called it. */
WEFT_API weft_result weft_barrier(weft_comm* comm);

/* How this group's collectives run: "switch". The text lives as long as the library. */
WEFT_API const char* weft_comm_algorithm(const weft_comm* comm);

/* Bytes are those of whole Ethernet frames, ACKs and retransmissions included. */
typedef enum weft_stat {
  WEFT_STAT_BYTES_SENT = 0,
  WEFT_STAT_BYTES_RECEIVED = 1,
  WEFT_STAT_RETRANSMISSIONS = 2,
  WEFT_STAT_DROPS = 3,
  WEFT_STAT_CHUNK_BYTES = 4,   /* The payload of a full packet. */
  WEFT_STAT_WINDOW_CHUNKS = 5, /* Only of a communicator. */
  WEFT_STAT_TRIMS = 6,         /* Our packets that a switch trimmed. */
  WEFT_STAT_MARKS = 7          /* ACKs that told us of an ECN mark. */
} weft_stat;

WEFT_API weft_result weft_comm_stat(weft_comm* comm, weft_stat stat, uint64_t* value);

/* The text of this thread's last error, valid until its next one. Never NULL. */
WEFT_API const char* weft_last_error(void);

WEFT_API const char* weft_version(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
