/* cc transport.c $(pkg-config --cflags --libs weft) -o transport
 * weft run --ranks 2 -- ./transport */
#include <stdio.h>
#include <stdlib.h>
#include <weft/transport.h>

static void Fail(const char* why) {
  fprintf(stderr, "%s\n", why);
  exit(1);
}

static void Check(weft_result result) {
  if (result != WEFT_OK) Fail(weft_last_error());
}

static weft_completion Wait(weft_endpoint* endpoint) {
  weft_completion completion;
  size_t count = 0;
  Check(weft_poll(endpoint, &completion, 1, -1, &count));
  if (completion.result != WEFT_OK) Fail(completion.error);
  return completion;
}

static void Do(weft_endpoint* endpoint, weft_request request) {
  Check(weft_post(endpoint, &request));
  Wait(endpoint);
}

/* Opens some memory to the peer, and stays until the peer has done with it. */
static void Lend(weft_endpoint* endpoint, weft_address peer) {
  char memory[64] = "";
  uint64_t key = 0;
  Check(weft_register(endpoint, memory, sizeof memory, WEFT_READABLE | WEFT_WRITABLE, &key));
  Check(weft_post(
      endpoint,
      &(weft_request){.verb = WEFT_SEND, .peer = peer, .buffer = &key, .length = sizeof key}));
  Check(weft_post(endpoint, &(weft_request){.verb = WEFT_RECEIVE, .peer = peer}));

  /* Our send, the peer's write and its goodbye may complete in any order. */
  for (int i = 0; i < 3; ++i) {
    const weft_completion completion = Wait(endpoint);
    if (completion.verb != WEFT_REMOTE_WRITE) continue;
    printf("rank 0 was written \"%s\" with immediate %d\n", memory, (int)completion.immediate);
  }
  Check(weft_deregister(endpoint, key));
}

static void Borrow(weft_endpoint* endpoint, weft_address peer) {
  uint64_t key = 0;
  Do(endpoint,
     (weft_request){.verb = WEFT_RECEIVE, .peer = peer, .buffer = &key, .length = sizeof key});

  char text[] = "hello";
  Do(endpoint, (weft_request){.verb = WEFT_WRITE,
                              .flags = WEFT_IMMEDIATE,
                              .peer = peer,
                              .buffer = text,
                              .length = sizeof text,
                              .key = key,
                              .immediate = 42});

  char copy[sizeof text] = "";
  Do(endpoint,
     (weft_request){
         .verb = WEFT_READ, .peer = peer, .buffer = copy, .length = sizeof copy, .key = key});
  printf("rank 1 read back \"%s\"\n", copy);

  Do(endpoint, (weft_request){.verb = WEFT_SEND, .peer = peer});
}

int main(void) {
  weft_endpoint* endpoint = NULL;
  Check(weft_endpoint_open_from_env(&endpoint, 0));
  if (weft_endpoint_size(endpoint) != 2) Fail("this example needs --ranks 2");
  if (weft_endpoint_rank(endpoint) == 0) {
    Lend(endpoint, weft_endpoint_address(endpoint, 1));
  } else {
    Borrow(endpoint, weft_endpoint_address(endpoint, 0));
  }
  weft_endpoint_close(endpoint);
  return 0;
}
