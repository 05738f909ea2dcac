package interop;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.net.URLDecoder;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.zip.GZIPInputStream;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.http2.server.HTTP2CServerConnectionFactory;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Callback;

/**
 * Stands in for Vespa on loopback, with HTTP/1.1 and with the HTTP/2 that its feed clients need.
 */
final class Mock extends Handler.Abstract {
  interface Sender {
    void sendTo(String url) throws Exception;
  }

  private final Map<String, String> bodies = new ConcurrentHashMap<>();

  /** Returns the bodies that came, each under its method and path. */
  static Map<String, String> receive(Sender sender) throws Exception {
    var http = new HttpConfiguration();
    // A key may hold an escaped slash or percent sign.
    http.setUriCompliance(UriCompliance.UNSAFE);
    var server = new Server();
    var connector =
        new ServerConnector(
            server, new HttpConnectionFactory(http), new HTTP2CServerConnectionFactory(http));
    connector.setHost("127.0.0.1");
    server.addConnector(connector);
    var mock = new Mock();
    server.setHandler(mock);
    server.start();
    try {
      sender.sendTo("http://127.0.0.1:" + connector.getLocalPort());
    } finally {
      server.stop();
    }
    return mock.bodies;
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) throws IOException {
    InputStream stream = Request.asInputStream(request);
    boolean zipped = request.getHeaders().contains("Content-Encoding", "gzip");
    String body = new String((zipped ? new GZIPInputStream(stream) : stream).readAllBytes(), UTF_8);
    // The feed clients begin with a handshake that is no operation.
    if (!body.isEmpty() && !Request.extractQueryParameters(request).getNames().contains("dryRun")) {
      // Like Vespa's, this decoder reads a bare plus as a space.
      String path = URLDecoder.decode(request.getHttpURI().getPath(), UTF_8);
      bodies.put(request.getMethod() + " " + path, body);
    }
    response.getHeaders().put("Content-Type", "application/json");
    Content.Sink.write(response, true, "{}", callback);
    return true;
  }
}
