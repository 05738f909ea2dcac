package interop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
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

  /** Vespa's command, which is installed beside that. */
  static String vespa() {
    return Path.of(python()).resolveSibling("vespa").toString();
  }

  private static String variable(String name) {
    return Objects.requireNonNull(System.getenv(name), name + " is not set; use tests/interop/run");
  }

  /** Runs one of the Python scripts beside the tests. */
  static void script(Path folder, String name, String... arguments)
      throws IOException, InterruptedException {
    var command = new ArrayList<>(List.of(python(), Path.of(name).toAbsolutePath().toString()));
    command.addAll(List.of(arguments));
    run(0, folder, command.toArray(String[]::new));
  }

  /** Checks the exit code, and returns the standard output. */
  static String run(int exitCode, Path folder, String... command)
      throws IOException, InterruptedException {
    Path out = Files.createTempFile(folder, "out", "");
    Path err = Files.createTempFile(folder, "err", "");
    var builder = new ProcessBuilder(command);
    // So that the user's own settings cannot send Vespa's command elsewhere.
    builder.environment().keySet().removeIf(name -> name.startsWith("VESPA_CLI_"));
    builder.environment().put("VESPA_CLI_HOME", folder.toString());
    builder.environment().put("VESPA_CLI_CACHE_DIR", folder.toString());
    Process process =
        builder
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
