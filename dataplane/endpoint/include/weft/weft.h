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
  WEFT_ERR_NO_ROOM = 5,          /* The pod, or a switch that is required, is full. */
  WEFT_ERR_FABRIC = 6,           /* The switch or the controller cannot be reached. */
  WEFT_ERR_SYSTEM = 7,           /* The operating system refused something. */
  WEFT_ERR_REFUSED = 8, /* By the pod: the token, or this rank. Or by a request's target. */
  /* These two come only from <weft/transport.h>. */
  WEFT_ERR_TRUNCATED = 9, /* The message was longer than the receive, which holds its start. */
  WEFT_ERR_BUSY = 10,     /* Too many requests are unfinished; poll, then post again. */
  WEFT_ERR_ABORTED = 11   /* By weft_comm_abort on this rank. */
} weft_result;

typedef enum weft_datatype {
  WEFT_INT8 = 0x00,
  WEFT_UINT8 = 0x01,
  WEFT_INT16 = 0x02,
  WEFT_UINT16 = 0x03,
  WEFT_INT32 = 0x04,
  WEFT_UINT32 = 0x05,
  WEFT_INT64 = 0x06,
  WEFT_UINT64 = 0x07,
  WEFT_FLOAT32 = 0x0a,
  WEFT_FLOAT64 = 0x0b,
  WEFT_BFLOAT16 = 0x10,
  WEFT_FLOAT16 = 0x11,
  WEFT_FLOAT8_E4M3 = 0x12, /* OCP's: no infinity, and 448 at most. */
  WEFT_FLOAT8_E5M2 = 0x13
} weft_datatype;

typedef enum weft_op {
  WEFT_MIN = 0,
  WEFT_MAX = 1,
  WEFT_SUM = 2,
  WEFT_AVG = 3,
  WEFT_PROD = 4,
  /* These six take only integers. The logical ones give 0 or 1. */
  WEFT_LOR = 5,
  WEFT_LAND = 6,
  WEFT_BOR = 7,
  WEFT_BAND = 8,
  WEFT_LXOR = 9,
  WEFT_BXOR = 10,
  /* An element is a value and then a uint32_t location, each in 4 bytes or, for 64-bit values, 8.
   */
  WEFT_MINLOC = 11,
  WEFT_MAXLOC = 12,
  WEFT_EXACT_SUM = 0xf0 /* The true sum, rounded once: the same bits on any tree. */
} weft_op;

typedef enum weft_collective {
  WEFT_ALLREDUCE = 0,
  WEFT_REDUCE = 1,
  WEFT_BROADCAST = 2,
  WEFT_BARRIER = 3,
  WEFT_REDUCE_SCATTER = 4,
  WEFT_ALLGATHER = 5,
  WEFT_ALLTOALL = 6
} weft_collective;

/* 1 if Weft can run that call, else 0. A collective that has no type or operator ignores it. */
WEFT_API int weft_supports(weft_collective collective, weft_datatype type, weft_op op);
/* The size of one element of that reduction, or 0 if there is no such reduction. */
WEFT_API size_t weft_element_bytes(weft_datatype type, weft_op op);

/* Where a group's collectives are reduced. The bits are the same either way. */
typedef enum weft_algo {
  WEFT_ALGO_DEFAULT = 0, /* What WEFT_ALGO says, or else WEFT_ALGO_AUTO. */
  WEFT_ALGO_AUTO = 1,    /* In switches whenever they can, and else on the hosts. */
  WEFT_ALGO_SWITCH = 2,
  WEFT_ALGO_HOST = 3
} weft_algo;

/* All zeros asks for the defaults. */
typedef struct weft_comm_options {
  uint32_t deadline_ms; /* In place of WEFT_DEADLINE. A group takes its ranks' shortest. */
  weft_algo algo;       /* All ranks must ask for the same. */
} weft_comm_options;

/* One rank's handle on a group. Calls from several threads run in the order of their start. */
typedef struct weft_comm weft_comm;

/* Joins the group that the environment names, and returns once all its ranks have:
 *   WEFT_CONTROLLER       the fabric; `weft run` sets it
 *   WEFT_POD, WEFT_TOKEN  from `weft pod env`; a lab's own pod unless set
 *   WEFT_RANK, WEFT_SIZE  or else the variables of mpirun, srun or torchrun
 *   WEFT_GROUP            the group's name; "world" unless set
 *   WEFT_DEADLINE         how long to wait for a silent rank, such as 30s or 2m; 10m unless set
 *   WEFT_ALGO             auto, switch or host; auto unless set */
WEFT_API weft_result weft_comm_init_from_env(weft_comm** comm);

/* The same, with the group given: ranks that pass one name form one group. */
WEFT_API weft_result weft_comm_init(weft_comm** comm, const char* group, int rank, int size);

/* Either of those, with options, which may be NULL. With a NULL `group` the environment gives the
 * group, the rank and the size. */
WEFT_API weft_result weft_comm_init_with(weft_comm** comm, const char* group, int rank, int size,
                                         const weft_comm_options* options);

/* A collective of `parent`. Ranks that pass one `color` form a sub-group, in the order of `key` and
 * then of their old ranks. A negative color gives NULL. Defaults are taken from the parent. */
WEFT_API weft_result weft_comm_split(weft_comm* parent, int color, int key,
                                     const weft_comm_options* options, weft_comm** comm);

/* Ends the group, from any thread. Unfinished and later calls give WEFT_ERR_ABORTED here, and
 * WEFT_ERR_RANK_LOST on the other ranks. On return no buffer is in use. */
WEFT_API weft_result weft_comm_abort(weft_comm* comm);

/* Leaves the group and frees the handle, which may be NULL. Unfinished calls are aborted. A
 * normal exit also leaves. */
WEFT_API void weft_comm_destroy(weft_comm* comm);

/* -1 if `comm` is NULL. */
WEFT_API int weft_comm_rank(const weft_comm* comm);
WEFT_API int weft_comm_size(const weft_comm* comm);

/* The collectives. All ranks make the same calls in the same order. Buffers may have any alignment,
 * and overlap only as each call says. After an error `out` holds no meaningful value. No buffer is
 * touched once its call has finished. */

/* Reduces `count` elements over all ranks, and gives every rank the same bits. `in` may be `out`.
 */
WEFT_API weft_result weft_allreduce(weft_comm* comm, const void* in, void* out, size_t count,
                                    weft_datatype type, weft_op op);
/* The same bits, for `root` alone. The other ranks' `out` is ignored. */
WEFT_API weft_result weft_reduce(weft_comm* comm, const void* in, void* out, size_t count,
                                 weft_datatype type, weft_op op, int root);
/* `in` holds `count` elements for each rank, and rank r gets the reduction of block r. `out` may be
 * that block of `in`. */
WEFT_API weft_result weft_reduce_scatter(weft_comm* comm, const void* in, void* out, size_t count,
                                         weft_datatype type, weft_op op);
/* Copies the root's `in` to every `out`. There `in` may be `out`; elsewhere it is ignored. */
WEFT_API weft_result weft_broadcast(weft_comm* comm, const void* in, void* out, size_t count,
                                    weft_datatype type, int root);
/* Block r of every `out` gets the `count` elements of rank r, whose `in` may be that block. */
WEFT_API weft_result weft_allgather(weft_comm* comm, const void* in, void* out, size_t count,
                                    weft_datatype type);
/* Block j of rank i's `in` becomes block i of rank j's `out`. A block is `count` elements. */
WEFT_API weft_result weft_alltoall(weft_comm* comm, const void* in, void* out, size_t count,
                                   weft_datatype type);
/* Returns once every rank has called it. */
WEFT_API weft_result weft_barrier(weft_comm* comm);

/* Names a call of one communicator. It needs no freeing. */
typedef uint64_t weft_call;

/* These start a call and return at once; a background thread drives it. Any number can be in
 * flight. They finish in order, and one may use an earlier one's output. `call` may be NULL. */
WEFT_API weft_result weft_iallreduce(weft_comm* comm, const void* in, void* out, size_t count,
                                     weft_datatype type, weft_op op, weft_call* call);
WEFT_API weft_result weft_ireduce(weft_comm* comm, const void* in, void* out, size_t count,
                                  weft_datatype type, weft_op op, int root, weft_call* call);
WEFT_API weft_result weft_ireduce_scatter(weft_comm* comm, const void* in, void* out, size_t count,
                                          weft_datatype type, weft_op op, weft_call* call);
WEFT_API weft_result weft_ibroadcast(weft_comm* comm, const void* in, void* out, size_t count,
                                     weft_datatype type, int root, weft_call* call);
WEFT_API weft_result weft_iallgather(weft_comm* comm, const void* in, void* out, size_t count,
                                     weft_datatype type, weft_call* call);
WEFT_API weft_result weft_ialltoall(weft_comm* comm, const void* in, void* out, size_t count,
                                    weft_datatype type, weft_call* call);
WEFT_API weft_result weft_ibarrier(weft_comm* comm, weft_call* call);

/* Returns when that call, and so every earlier one, has finished, with its result. */
WEFT_API weft_result weft_wait(weft_comm* comm, weft_call call);
/* Never waits. If the call has finished it sets `done` to 1, and returns its result. */
WEFT_API weft_result weft_test(weft_comm* comm, weft_call call, int* done);

/* Where this group's collectives run now: "switch" or "host". The text lives as long as the
 * library. */
WEFT_API const char* weft_comm_algorithm(const weft_comm* comm);
/* Why, in a line. The text is valid until this thread asks again. */
WEFT_API const char* weft_comm_algorithm_reason(weft_comm* comm);

/* Ranks under one leaf switch are a branch, which is folded first. Branches count from 0, by their
 * lowest ranks, and never change. All ranks are in branch 0 if the fold has one level. -1 if there
 * is no such rank. */
WEFT_API int weft_comm_branch(const weft_comm* comm, int rank);

/* Bytes are those of whole Ethernet frames, ACKs and retransmissions included. */
typedef enum weft_stat {
  WEFT_STAT_BYTES_SENT = 0,
  WEFT_STAT_BYTES_RECEIVED = 1,
  WEFT_STAT_RETRANSMISSIONS = 2,
  WEFT_STAT_DROPS = 3,
  WEFT_STAT_CHUNK_BYTES = 4,   /* The payload of a full packet. */
  WEFT_STAT_WINDOW_CHUNKS = 5, /* Only of a communicator, like the last two. */
  WEFT_STAT_TRIMS = 6,         /* Our packets that a switch trimmed. */
  WEFT_STAT_MARKS = 7,         /* ACKs that told us of an ECN mark. */
  WEFT_STAT_STRIPES = 8,       /* The switches or ranks that share the last fold. */
  WEFT_STAT_MOVES = 9          /* How often the group has gone to other aggregators. */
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
