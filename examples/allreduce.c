/* cc allreduce.c $(pkg-config --cflags --libs weft) -o allreduce
 * weft run --ranks 4 -- ./allreduce */
#include <stdio.h>
#include <weft/weft.h>

static int Fail(void) {
  fprintf(stderr, "%s\n", weft_last_error());
  return 1;
}

int main(void) {
  weft_comm* comm = NULL;
  if (weft_comm_init_from_env(&comm) != WEFT_OK) return Fail();
  const int rank = weft_comm_rank(comm);

  float values[2] = {1.0F, (float)rank};
  if (weft_allreduce(comm, values, values, 2, WEFT_FLOAT32, WEFT_SUM) != WEFT_OK) return Fail();
  printf("rank %d: %g ranks, whose numbers sum to %g\n", rank, values[0], values[1]);

  weft_comm_destroy(comm);
  return 0;
}
