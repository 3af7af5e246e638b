// Uses OpenMP in known ways. The first argument chooses one.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile double sink;

static double cpu_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void spin(double seconds) {
  const double end = cpu_seconds() + seconds;
  while (cpu_seconds() < end) {
    for (int step = 0; step < 1000000; ++step) sink = sink / 1.0001 + 0.5;
  }
}

KEPT static void shared_work(void) { spin(0.1); }
KEPT static void serial_work(void) { spin(0.2); }

KEPT static void solve(void) {
#pragma omp parallel num_threads(3)  // solve
  shared_work();
  sink = 0;
}

KEPT static void from_left(void) {
  solve();
  sink = 1;
}

KEPT static void from_right(void) {
  solve();
  sink = 2;
}

KEPT static void uneven(void) {
#pragma omp parallel num_threads(2)  // uneven
  {
    if (omp_get_thread_num() == 0) usleep(200000);
#pragma omp barrier
#pragma omp critical
    usleep(100000);
  }
  sink = 0;
}

// The thread that does not make the tasks runs them within its barrier.
KEPT static void tasks(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    for (int task = 0; task < 6; ++task) {
#pragma omp task untied  // tasks
      usleep(50000);
    }
#pragma omp taskwait
  }
  sink = 0;
}

KEPT static void nested(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  solve();
  sink = 0;
}

KEPT static void offload(void) {
  static int values[100];
#pragma omp target map(tofrom : values)
  values[7] = 42;
  printf("%d\n", values[7]);
}

// The other thread takes the task, and the first waits for it.
KEPT static void dependences(int is_undeferred) {
  static _Atomic int has_begun;
  has_begun = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
#pragma omp task depend(out : sink)
    {
      has_begun = 1;
      usleep(200000);
    }
    while (!has_begun) usleep(1000);
    if (is_undeferred) {
#pragma omp task if (0) depend(in : sink)
      sink = 1;
    } else {
#pragma omp taskwait depend(in : sink)
    }
    usleep(200000);
  }
  sink = 0;
}

KEPT static void doacross(void) {
#pragma omp parallel for ordered(1) num_threads(2) schedule(static, 1)
  for (int at = 0; at < 4; ++at) {
#pragma omp ordered depend(sink : at - 1)
    usleep(10000);
#pragma omp ordered depend(source)
  }
}

// Opens many regions, by many paths, while the heap is large.
KEPT static void descend(int depth) {
  if (depth > 0) descend(depth - 1);
  for (int round = 0; round < 1000; ++round) {
#pragma omp parallel num_threads(1)
    sink = 0;
  }
}

// Prints whether the heap shrinks again, and whether a large block is still mapped by itself.
KEPT static void heap(void) {
  enum { kBlocks = 200, kBlockBytes = 100000, kLargeBytes = 1200000 };
  void* volatile blocks[kBlocks];
  descend(0);
  const char* const bottom = sbrk(0);
  for (int at = 0; at < kBlocks; ++at) blocks[at] = malloc(kBlockBytes);
  descend(300);
  usleep(200000);
  for (int at = 0; at < kBlocks; ++at) free(blocks[at]);
  const int has_shrunk = (char*)sbrk(0) - bottom < kBlocks * kBlockBytes / 2;
  blocks[0] = malloc(kLargeBytes);
  const char* const large = blocks[0];
  printf("%d %d\n", has_shrunk, large > (char*)sbrk(0));
  free(blocks[0]);
}

int main(int count, char** words) {
  const char* which = count > 1 ? words[1] : "";
  if (strcmp(which, "paths") == 0) {
    from_left();
    serial_work();
    from_right();
    from_left();
  }
  if (strcmp(which, "uneven") == 0) uneven();
  if (strcmp(which, "tasks") == 0) tasks();
  if (strcmp(which, "taskwait") == 0) dependences(0);
  if (strcmp(which, "undeferred") == 0) dependences(1);
  if (strcmp(which, "doacross") == 0) doacross();
  if (strcmp(which, "heap") == 0) heap();
  if (strcmp(which, "nested") == 0) nested();
  if (strcmp(which, "offload") == 0) offload();
  if (strcmp(which, "soft") == 0 || strcmp(which, "hard") == 0) {
    uneven();
    if (omp_pause_resource_all(which[0] == 's' ? omp_pause_soft : omp_pause_hard) != 0) return 1;
  }
  if (strcmp(which, "exit") == 0) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) exit(0);
  }
  return 0;
}
