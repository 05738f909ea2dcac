package tensorwire;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.grpc.TlsChannelCredentials;
import java.io.File;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TlsTest extends WithServer {
  /** A self-signed certificate for the loopback address. */
  private record Identity(File certificate, File key) {
    static Identity create(Path folder, String name) throws Exception {
      var made =
          new Identity(
              folder.resolve(name + ".crt").toFile(), folder.resolve(name + ".key").toFile());
      Process openssl =
          new ProcessBuilder(
                  "openssl",
                  "req",
                  "-x509",
                  "-newkey",
                  "ec",
                  "-pkeyopt",
                  "ec_paramgen_curve:P-256",
                  "-nodes",
                  "-subj",
                  "/CN=" + name,
                  "-addext",
                  "subjectAltName=IP:127.0.0.1",
                  "-addext",
                  "basicConstraints=critical,CA:FALSE",
                  "-out",
                  made.certificate.getPath(),
                  "-keyout",
                  made.key.getPath())
              .start();
      assertEquals(0, openssl.waitFor());
      return made;
    }
  }

  private static TensorwireClient.Builder trusting(Server to, Identity host, Identity self)
      throws Exception {
    var credentials = TlsChannelCredentials.newBuilder().trustManager(host.certificate);
    if (self != null) {
      credentials.keyManager(self.certificate, self.key);
    }
    return TensorwireClient.builder(to.address()).credentials(credentials.build());
  }

  private static String call(TensorwireClient.Builder builder) {
    try (var client = builder.retry(RetryPolicy.NONE).build()) {
      return client.encode(ONE, HEX).text();
    }
  }

  private static void assertRefused(TensorwireClient.Builder builder) {
    // The code depends on where in the handshake gRPC notices.
    assertEquals("", assertThrows(TensorwireException.class, () -> call(builder)).reason());
  }

  @Test
  void tls(@TempDir Path folder) throws Exception {
    Identity host = Identity.create(folder, "host");
    Server secure = serve("--tls-cert=" + host.certificate, "--tls-key=" + host.key);
    assertEquals("3F800000", call(trusting(secure, host, null)));
    assertRefused(TensorwireClient.builder(secure.address()));
    assertRefused(TensorwireClient.builder(secure.address()).plaintext());
    // No plaintext unless it is asked for.
    assertRefused(TensorwireClient.builder(server.address()));
  }

  @Test
  void mutualTls(@TempDir Path folder) throws Exception {
    Identity host = Identity.create(folder, "host");
    Identity user = Identity.create(folder, "user");
    Server mutual =
        serve(
            "--tls-cert=" + host.certificate,
            "--tls-key=" + host.key,
            "--tls-client-ca=" + user.certificate);
    assertEquals("3F800000", call(trusting(mutual, host, user)));
    assertRefused(trusting(mutual, host, null));
    assertRefused(trusting(mutual, host, Identity.create(folder, "stranger")));
  }
}
