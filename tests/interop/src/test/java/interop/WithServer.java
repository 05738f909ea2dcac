package interop;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.yahoo.slime.SlimeUtils;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Timeout;
import tensorwire.TensorwireClient;

/** Gives a class of tests a server with the mappings in app, and a client of it. */
abstract class WithServer {
  static String address;
  static TensorwireClient client;
  private static Process server;

  @BeforeAll
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  static void start() throws IOException {
    server =
        new ProcessBuilder(
                Programs.tensorwire(),
                "serve",
                "--listen=127.0.0.1:0",
                "--admin-listen=127.0.0.1:0",
                "--log-format=json",
                "--mappings=app")
            .start();
    var log = server.errorReader(UTF_8);
    address = SlimeUtils.jsonToSlimeOrThrow(log.readLine()).get().field("grpc").asString();
    // A full pipe would stop the server.
    new Thread(() -> log.lines().forEach(line -> {})).start();
    client = TensorwireClient.builder(address).plaintext().timeout(Duration.ofMinutes(1)).build();
  }

  @AfterAll
  static void stop() {
    server.toHandle().destroyForcibly();
    client.close();
  }
}
