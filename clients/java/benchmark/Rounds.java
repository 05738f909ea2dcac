import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** Runs pieces of work in turns, and gives the median cost of each. */
record Rounds(long serverPid) {
  private static final long SELF = ProcessHandle.current().pid();
  private static final long LAP_NANOS = 1_500_000_000;
  private static final int MAX_LAPS = 15;
  private static final int QUIET_MILLIS = 40;
  private static final long ROUND_NANOS = 80_000_000;
  private static final int ROUNDS = 9;

  interface Work {
    void run() throws IOException;
  }

  /** In seconds, for one run. CPU is that of all threads, the garbage collector's too. */
  record Cost(double caller, double both) {}

  Cost[] cpu(Work... works) throws IOException {
    double[][] caller = new double[works.length][ROUNDS];
    double[][] both = new double[works.length][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      for (int i = 0; i < works.length; i++) {
        long server = cpuNanos(serverPid);
        long own = cpuNanos(SELF);
        int runs = repeat(works[i], ROUND_NANOS);
        caller[i][round] = (cpuNanos(SELF) - own) / 1e9 / runs;
        both[i][round] = caller[i][round] + (cpuNanos(serverPid) - server) / 1e9 / runs;
      }
    }
    Cost[] costs = new Cost[works.length];
    Arrays.setAll(costs, i -> new Cost(median(caller[i]), median(both[i])));
    return costs;
  }

  /** The median seconds of single runs. */
  static double[] time(int runs, Work... works) throws IOException {
    double[][] seconds = new double[works.length][runs];
    for (int run = 0; run < runs; run++) {
      for (int i = 0; i < works.length; i++) {
        long start = System.nanoTime();
        works[i].run();
        seconds[i][run] = (System.nanoTime() - start) / 1e9;
      }
    }
    return Arrays.stream(seconds).mapToDouble(Rounds::median).toArray();
  }

  /**
   * Goes on until the compiler is all but idle. Laps are in CPU time, which other load leaves
   * alone.
   */
  static void warmUp(List<Work> works) throws IOException {
    var compiler = ManagementFactory.getCompilationMXBean();
    for (int lap = 0; lap < MAX_LAPS; lap++) {
      long before = compiler.getTotalCompilationTime();
      for (long end = cpuNanos(SELF) + LAP_NANOS; cpuNanos(SELF) < end; ) {
        for (Work work : works) {
          repeat(work, ROUND_NANOS);
        }
      }
      if (compiler.getTotalCompilationTime() - before < QUIET_MILLIS) {
        return;
      }
    }
  }

  private static int repeat(Work work, long nanos) throws IOException {
    int runs = 0;
    for (long start = System.nanoTime(); System.nanoTime() - start < nanos; runs++) {
      work.run();
    }
    return runs;
  }

  /** The JDK counts a process's CPU only in steps of 10 ms. */
  private static long cpuNanos(long pid) throws IOException {
    long nanos = 0;
    try (var threads = Files.newDirectoryStream(Path.of("/proc/" + pid + "/task"))) {
      for (Path thread : threads) {
        try {
          nanos += Long.parseLong(Files.readString(thread.resolve("schedstat")).split(" ")[0]);
        } catch (IOException e) {
          // A thread that has just ended spoils one round, which the median leaves out.
          if (Files.exists(thread)) {
            throw e;
          }
        }
      }
    }
    return nanos;
  }

  private static double median(double[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }
}
