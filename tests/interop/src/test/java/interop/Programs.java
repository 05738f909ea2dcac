package interop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/** Runs the programs that tests/interop/run provides. */
final class Programs {
  private Programs() {}

  static String tensorwire() {
    return variable("TENSORWIRE_BIN");
  }

  /** One that has pyvespa and our client. */
  static String python() {
    return variable("TENSORWIRE_PYTHON");
  }

  private static String variable(String name) {
    return Objects.requireNonNull(System.getenv(name), name + " is not set; use tests/interop/run");
  }

  /** Checks the exit code, and returns the standard output. */
  static String run(int exitCode, Path folder, String... command)
      throws IOException, InterruptedException {
    Path out = Files.createTempFile(folder, "out", "");
    Path err = Files.createTempFile(folder, "err", "");
    Process process =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectOutput(out.toFile())
            .redirectError(err.toFile())
            .start();
    try {
      assertTrue(process.waitFor(2, TimeUnit.MINUTES), command[0] + " did not end");
    } finally {
      process.destroyForcibly();
    }
    assertEquals(exitCode, process.exitValue(), Files.readString(err));
    return Files.readString(out);
  }
}
