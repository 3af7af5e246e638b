// Sends known messages among three ranks, in each way that MPI has. It prints what it received, so
// a test can see that recording changes nothing.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { kRanks = 3 };

static int rank;
static int next;
static int previous;
static double out[64];
static double in[64];

static void blocking(void) {
  MPI_Status status;
  if (rank == 0) MPI_Send(out, 5, MPI_DOUBLE, 2, 10, MPI_COMM_WORLD);
  if (rank == 2) {
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(in, 64, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    printf("from %d with tag %d\n", status.MPI_SOURCE, status.MPI_TAG);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Sendrecv(out, 2, MPI_INT, next, 11, in, 9, MPI_INT, previous, 11, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 12, MPI_COMM_WORLD);
}

static void immediate(void) {
  MPI_Request requests[2];
  MPI_Irecv(in, 64, MPI_CHAR, MPI_ANY_SOURCE, 20, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(out, 3, MPI_CHAR, next, 20, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

  MPI_Recv_init(in, 4, MPI_INT, previous, 21, MPI_COMM_WORLD, &requests[0]);
  MPI_Send_init(out, 4, MPI_INT, next, 21, MPI_COMM_WORLD, &requests[1]);
  for (int round = 0; round < 2; ++round) {
    int which = 0;
    MPI_Startall(2, requests);
    MPI_Waitany(2, requests, &which, MPI_STATUS_IGNORE);
    MPI_Waitany(2, requests, &which, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);

  MPI_Irecv(in, 1, MPI_INT, previous, 22, MPI_COMM_WORLD, &requests[0]);
  MPI_Cancel(&requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

static void polling(void) {
  if (rank == 1) {
    usleep(50000);
    MPI_Send(out, 7, MPI_CHAR, 0, 30, MPI_COMM_WORLD);
  } else if (rank == 0) {
    MPI_Request request;
    MPI_Irecv(in, 7, MPI_CHAR, 1, 30, MPI_COMM_WORLD, &request);
    for (int is_done = 0; !is_done;) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
  }
}

// The last rank has the first place in the reversed communicator.
static void in_other_communicators(void) {
  MPI_Comm reversed;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
  if (rank == 2) MPI_Ssend(out, 1, MPI_DOUBLE, 2, 40, reversed);
  if (rank == 0) MPI_Recv(in, 1, MPI_DOUBLE, 0, 40, reversed, MPI_STATUS_IGNORE);
  MPI_Bcast(out, 6, MPI_FLOAT, 0, reversed);
  MPI_Comm_free(&reversed);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 0 ? MPI_UNDEFINED : 0, 0, &reversed);
  if (rank != 0) MPI_Barrier(reversed);
}

// The arguments that a rank need not give are not valid here.
static void collectives(void) {
  const int counts[kRanks] = {1, 2, 3};
  const int places[kRanks] = {0, 1, 3};
  MPI_Request request;
  out[0] = rank + 1;
  MPI_Iallreduce(out, in, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == 2) printf("sum %g\n", in[0]);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, MPI_COMM_WORLD);
  MPI_Gatherv(out, rank + 1, MPI_INT, in, rank == 1 ? counts : NULL, places,
              rank == 1 ? MPI_INT : MPI_DATATYPE_NULL, 1, MPI_COMM_WORLD);
  MPI_Scatter(out, 2, rank == 0 ? MPI_DOUBLE : MPI_DATATYPE_NULL, in, 2, MPI_DOUBLE, 0,
              MPI_COMM_WORLD);
}

static void remote_memory(void) {
  MPI_Win window;
  double* memory = NULL;
  MPI_Win_allocate(sizeof in, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&memory,
                   &window);
  MPI_Win_fence(0, window);
  if (rank == 1) MPI_Put(out, 8, MPI_DOUBLE, 0, 0, 8, MPI_DOUBLE, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

int main(int count, char** words) {
  MPI_Init(&count, &words);
  if (count > 1) return MPI_Finalize();
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  next = (rank + 1) % kRanks;
  previous = (rank + kRanks - 1) % kRanks;
  blocking();
  immediate();
  polling();
  in_other_communicators();
  collectives();
  remote_memory();
  return MPI_Finalize();
}
