package tensorwire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** The real binary, on a free port. */
final class Server implements AutoCloseable {
  private final List<String> flags;
  private String address;
  private Process process;

  Server(String... flags) {
    this("127.0.0.1:0", List.of(flags));
  }

  Server(String address, List<String> flags) {
    this.address = address;
    this.flags = flags;
    start();
  }

  String address() {
    return address;
  }

  void start() {
    String binary =
        System.getenv().getOrDefault("TENSORWIRE_BIN", "../../target/release/tensorwire");
    var command =
        new ArrayList<>(
            List.of(
                binary,
                "serve",
                "--listen",
                address,
                "--admin-listen=127.0.0.1:0",
                "--log-format=json"));
    command.addAll(flags);
    try {
      process = new ProcessBuilder(command).start();
      var log = process.errorReader(UTF_8);
      String line = String.valueOf(log.readLine());
      var listening = Pattern.compile("\"grpc\":\"([^\"]+)\"").matcher(line);
      if (!listening.find()) {
        throw new AssertionError("the server said: " + line);
      }
      address = listening.group(1);
      // A full pipe would stop the server.
      new Thread(() -> log.lines().forEach(unused -> {})).start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void kill() {
    process.toHandle().destroyForcibly();
    process.onExit().join();
  }

  void restart() {
    kill();
    start();
  }

  @Override
  public void close() {
    kill();
  }
}
