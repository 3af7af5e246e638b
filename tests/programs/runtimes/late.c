// Makes ranks wait in known ways. Its work is sleep, which takes as long on a busy machine.
#include <mpi.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noipa))  // NOLINT(clang-diagnostic-unknown-attributes)

static volatile int sink;
static int rank;
static int ranks;

KEPT static void uneven(int late_rank) { sink = usleep(rank == late_rank ? 100000 : 20000); }
KEPT static void even(void) { sink = usleep(90000); }
KEPT static void first_link(void) { sink = usleep(200000); }

// While the others wait, the late rank is in even(), which is not what made it late.
KEPT static void step(int late_rank) {
  double sum = 0;
  uneven(late_rank);
  even();
  sink = MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

// Each rank waits for the one before it, and only the first does any work.
KEPT static void chain(void) {
  int token = 0;
  if (rank == 0) first_link();
  if (rank > 0) MPI_Recv(&token, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank + 1 < ranks) sink = MPI_Send(&token, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
}

// The receive is posted in time, but the message is too large to move without the receiver's help.
KEPT static void large(void) {
  static char data[1 << 20];
  MPI_Request request;
  if (rank == 1) MPI_Irecv(data, sizeof data, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &request);
  even();
  if (rank == 0) MPI_Send(data, sizeof data, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
  if (rank != 0) first_link();
  if (rank == 1) sink = MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int count, char** words) {
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int round = 0; round < 4; ++round) MPI_Barrier(MPI_COMM_WORLD);
  for (int round = 0; round < 3; ++round) {
    if (strcmp(words[1], "chain") == 0) {
      chain();
      MPI_Barrier(MPI_COMM_WORLD);
    } else if (strcmp(words[1], "large") == 0) {
      large();
      MPI_Barrier(MPI_COMM_WORLD);
    } else {
      step(strcmp(words[1], "in-turn") == 0 ? round : 1);
    }
  }
  return MPI_Finalize();
}
