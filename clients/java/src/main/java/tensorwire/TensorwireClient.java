package tensorwire;

import io.grpc.ChannelCredentials;
import io.grpc.Deadline;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannelBuilder;
import io.grpc.TlsChannelCredentials;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A connection to the service. It is safe for concurrent use, and meant to be shared.
 *
 * <p>Methods block unless they return a future, and throw {@link TensorwireException} if the input
 * is refused or the call fails. Interrupting the thread, or cancelling its {@link io.grpc.Context},
 * cancels the call. The methods for tensors in memory choose between unary and streaming calls
 * themselves, and return up to 2 GiB.
 */
public final class TensorwireClient implements AutoCloseable {
  private final Connection connection;
  private final RetryPolicy retry;
  private final Duration timeout;
  private final Futures futures;

  private TensorwireClient(
      Connection connection, RetryPolicy retry, Duration timeout, Futures futures) {
    this.futures = futures;
    this.connection = connection;
    this.retry = retry;
    this.timeout = timeout;
  }

  /** Begins a client for a gRPC target such as "localhost:50051", or for "unix:/path". */
  public static Builder builder(String target) {
    return new Builder(target);
  }

  /** Returns a client with another timeout. The two share a connection, which either closes. */
  public TensorwireClient withTimeout(Duration timeout) {
    return new TensorwireClient(connection, retry, Objects.requireNonNull(timeout), futures);
  }

  /**
   * Turns records into Vespa's documents, by one of the server's mappings. Each is a Java record or
   * a map.
   *
   * @throws TensorwireException with the first bad record's row, id and field
   */
  public Documents encodeDocuments(List<?> records, String mapping) {
    return encodeDocuments(records, mapping, DocumentOptions.defaults());
  }

  public Documents encodeDocuments(List<?> records, String mapping, DocumentOptions options) {
    try (Calls calls = begin()) {
      return new DocumentCalls(calls, mapping, options)
          .encode(() -> new Batches(records.iterator()));
    }
  }

  /**
   * Gives the documents a message at a time, in bounded memory. The iterator is used on the thread
   * that reads the result. It may fill one array again for each record, and what it throws ends the
   * call.
   */
  public DocumentStream encodeDocuments(Iterator<?> records, String mapping) {
    return encodeDocuments(records, mapping, DocumentOptions.defaults());
  }

  public DocumentStream encodeDocuments(
      Iterator<?> records, String mapping, DocumentOptions options) {
    var batches = new Batches(records);
    Calls calls = begin();
    return new DocumentCalls(calls, mapping, options).stream(batches, calls::close);
  }

  /** Copies the records before it returns. Cancelling the future cancels the call. */
  public CompletableFuture<Documents> encodeDocumentsAsync(List<?> records, String mapping) {
    return encodeDocumentsAsync(records, mapping, DocumentOptions.defaults());
  }

  public CompletableFuture<Documents> encodeDocumentsAsync(
      List<?> records, String mapping, DocumentOptions options) {
    List<Batch> batches = Batches.kept(records);
    return futures.run(
        this::begin, calls -> new DocumentCalls(calls, mapping, options).encode(batches::iterator));
  }

  /**
   * Turns a Java record or a map, with values under the names of columns or inputs, into a query's
   * inputs. The result is a new map such as <code>{"input.query(q)": "3F00..."}</code>, which takes
   * the rest of the query's body, and which any JSON library can write.
   */
  public Map<String, Object> encodeQuery(Object values, String mapping) {
    return encodeQuery(values, mapping, DocumentOptions.defaults());
  }

  public Map<String, Object> encodeQuery(Object values, String mapping, DocumentOptions options) {
    try (Calls calls = begin()) {
      return new DocumentCalls(calls, mapping, options).query(Batches.of(values));
    }
  }

  /** Copies the values before it returns. Cancelling the future cancels the call. */
  public CompletableFuture<Map<String, Object>> encodeQueryAsync(Object values, String mapping) {
    return encodeQueryAsync(values, mapping, DocumentOptions.defaults());
  }

  public CompletableFuture<Map<String, Object>> encodeQueryAsync(
      Object values, String mapping, DocumentOptions options) {
    Batch batch = Batches.of(values);
    return futures.run(
        this::begin, calls -> new DocumentCalls(calls, mapping, options).query(batch));
  }

  /** Reads a result, a page of /document/v1 or the lines of a visit, as Vespa sent them. */
  public Hits decodeDocuments(byte[] body, String mapping) {
    return decodeDocuments(body, mapping, DocumentOptions.defaults());
  }

  public Hits decodeDocuments(byte[] body, String mapping, DocumentOptions options) {
    try (Calls calls = begin()) {
      return new DocumentCalls(calls, mapping, options).decode(body);
    }
  }

  /** Copies the body before it returns. Cancelling the future cancels the call. */
  public CompletableFuture<Hits> decodeDocumentsAsync(byte[] body, String mapping) {
    return decodeDocumentsAsync(body, mapping, DocumentOptions.defaults());
  }

  public CompletableFuture<Hits> decodeDocumentsAsync(
      byte[] body, String mapping, DocumentOptions options) {
    byte[] copy = body.clone();
    return futures.run(
        this::begin, calls -> new DocumentCalls(calls, mapping, options).decode(copy));
  }

  /** The server's mappings, in the order of their names. */
  public List<Mapping> listMappings() {
    try (Calls calls = begin()) {
      return Mapping.list(calls);
    }
  }

  /** Turns an array into a Vespa tensor. */
  public Encoded encode(Tensor tensor, EncodeOptions options) {
    try (Calls calls = begin()) {
      return new InMemory(calls).encode(tensor, options);
    }
  }

  /** Turns a Vespa tensor into an array. */
  public Decoded decode(Encoded encoded, DecodeOptions options) {
    try (Calls calls = begin()) {
      return new InMemory(calls).decode(Encoded.readable(encoded), options);
    }
  }

  /**
   * Encodes each row of a matrix, along axis 0. Its names of dimensions are those of one row.
   *
   * @throws TensorwireException with the first bad row's number
   */
  public List<Encoded> encodeRows(Tensor matrix, EncodeOptions options) {
    try (Calls calls = begin()) {
      return Rows.encode(Rows.of(matrix), new EncodeCarrier(calls, options));
    }
  }

  /**
   * Encodes any number of tensors that come out as one type, and have one length. Mapped ones may
   * differ in their number of blocks.
   *
   * @throws TensorwireException with the first bad row's number
   */
  public List<Encoded> encodeRows(List<Tensor> rows, EncodeOptions options) {
    return encodeRows(rows, row -> row, options);
  }

  /**
   * Makes a tensor of each row first. That may reuse an array, and what it throws is the row's
   * error.
   */
  public <T> List<Encoded> encodeRows(
      List<T> rows, Function<? super T, Tensor> toTensor, EncodeOptions options) {
    try (Calls calls = begin()) {
      return Rows.encode(Items.tensors(calls, rows, toTensor), new EncodeCarrier(calls, options));
    }
  }

  /**
   * Decodes any number of tensors of one type.
   *
   * @throws TensorwireException with the first bad row's number
   */
  public DecodedRows decodeRows(List<Encoded> rows, DecodeOptions options) {
    return decodeRows(rows, row -> row, options);
  }

  /** Makes an encoded tensor of each row first. An exception from that is the row's error. */
  public <T> DecodedRows decodeRows(
      List<T> rows, Function<? super T, Encoded> toEncoded, DecodeOptions options) {
    try (Calls calls = begin()) {
      return Rows.decode(Items.encoded(calls, rows, toEncoded), new DecodeCarrier(calls, options));
    }
  }

  /**
   * Encodes any number of tensors, of any size, in few calls. Results come in order, and a bad or
   * null tensor fails alone. Only a failure that is no item's fault, such as the timeout, is
   * thrown.
   */
  public List<Result<Encoded>> encodeBatch(List<Tensor> tensors, EncodeOptions options) {
    return encodeBatch(tensors, tensor -> tensor, options);
  }

  /** Makes a tensor of each item first. An item for which that throws fails alone. */
  public <T> List<Result<Encoded>> encodeBatch(
      List<T> items, Function<? super T, Tensor> toTensor, EncodeOptions options) {
    try (Calls calls = begin()) {
      return new Dispatcher<>(new EncodeCarrier(calls, options))
          .all(Items.tensors(calls, items, toTensor), Planner.AsRows.RUNS);
    }
  }

  /** Is to {@link #decode} what {@link #encodeBatch} is to {@link #encode}. */
  public List<Result<Decoded>> decodeBatch(List<Encoded> tensors, DecodeOptions options) {
    return decodeBatch(tensors, tensor -> tensor, options);
  }

  /** Makes an encoded tensor of each item first. An item for which that throws fails alone. */
  public <T> List<Result<Decoded>> decodeBatch(
      List<T> items, Function<? super T, Encoded> toEncoded, DecodeOptions options) {
    try (Calls calls = begin()) {
      return new Dispatcher<>(new DecodeCarrier(calls, options))
          .all(Items.encoded(calls, items, toEncoded), Planner.AsRows.RUNS);
    }
  }

  /** Changes a tensor's format or cell type. */
  public Encoded convert(Encoded encoded, ConvertOptions options) {
    try (Calls calls = begin()) {
      return new InMemory(calls).convert(Encoded.readable(encoded), options);
    }
  }

  /** Validates and describes a tensor. */
  public Summary inspect(Encoded encoded) {
    try (Calls calls = begin()) {
      return new InMemory(calls).inspect(Encoded.readable(encoded));
    }
  }

  /**
   * Reads little-endian elements, writes the encoded tensor, and returns its type. It holds a few
   * chunks at a time. The output is neither flushed nor closed.
   *
   * <p>After an exception, what the output received is not a tensor and must be discarded. A call
   * is retried only while the output has received nothing, and the {@link Input} can be sent again.
   * Both are used on the calling thread, so the timeout cannot cut a blocked read or write short.
   *
   * @throws IOException only if the input or the output throws it
   */
  public String encodeStream(Input input, Layout layout, OutputStream output, EncodeOptions options)
      throws IOException {
    try (Calls calls = begin()) {
      return new Streams(calls).encode(input, layout, new Output.Stream(output), options);
    }
  }

  /**
   * Reads an encoded tensor and writes little-endian elements. It holds a few chunks at a time, and
   * the labels, which it returns. Errors and retries are as in {@link #encodeStream}.
   *
   * @param type as in {@link Encoded#withType}, or "" for whatever is encoded
   */
  public Description decodeStream(
      Input input, Format format, String type, OutputStream output, DecodeOptions options)
      throws IOException {
    try (Calls calls = begin()) {
      return new Streams(calls)
          .decode(
              input, format, Unicode.check("the type", type), new Output.Stream(output), options);
    }
  }

  /**
   * Reads an encoded tensor, writes it in another format or cell type, and returns its type. Errors
   * and retries are as in {@link #encodeStream}.
   *
   * @param type as in {@link Encoded#withType}, or "" for whatever is encoded
   */
  public String convertStream(
      Input input, Format format, String type, OutputStream output, ConvertOptions options)
      throws IOException {
    try (Calls calls = begin()) {
      return new Streams(calls)
          .convert(
              input, format, Unicode.check("the type", type), new Output.Stream(output), options);
    }
  }

  /**
   * Validates and describes a tensor of any size. Retries are as in {@link #encodeStream}.
   *
   * @param type as in {@link Encoded#withType}, or "" for whatever is encoded
   */
  public Summary inspectStream(Input input, Format format, String type) throws IOException {
    try (Calls calls = begin()) {
      return new Streams(calls).inspect(input, format, Unicode.check("the type", type));
    }
  }

  /**
   * Refuses new calls, and ends the connection once those already made have ended. It does not wait
   * for them.
   */
  @Override
  public void close() {
    connection.close();
  }

  private Calls begin() {
    Deadline deadline =
        timeout == null
            ? null
            : Deadline.after(TimeUnit.NANOSECONDS.convert(timeout), TimeUnit.NANOSECONDS);
    return new Calls(connection, retry, deadline);
  }

  /** By default a client uses TLS with the JVM's roots, the default retries, and no timeout. */
  public static final class Builder {
    private final String target;
    private ChannelCredentials credentials = TlsChannelCredentials.create();
    private RetryPolicy retry = RetryPolicy.DEFAULT;
    private Duration timeout;
    private Futures futures = Futures.SHARED;
    private Consumer<ManagedChannelBuilder<?>> configure = channel -> {};

    private Builder(String target) {
      this.target = Objects.requireNonNull(target);
    }

    /** Turns TLS off. */
    public Builder plaintext() {
      return credentials(InsecureChannelCredentials.create());
    }

    /** Takes {@link TlsChannelCredentials} with the roots to trust and, for mutual TLS, a key. */
    public Builder credentials(ChannelCredentials credentials) {
      this.credentials = Objects.requireNonNull(credentials);
      return this;
    }

    /** Bounds each operation as a whole, with all its calls and retries. */
    public Builder timeout(Duration timeout) {
      this.timeout = Objects.requireNonNull(timeout);
      return this;
    }

    public Builder retry(RetryPolicy retry) {
      this.retry = Objects.requireNonNull(retry);
      return this;
    }

    /**
     * Runs the calls that return futures. Each blocks a thread until it ends, and the default is a
     * pool of daemon threads that grows as needed.
     */
    public Builder executor(Executor executor) {
      this.futures = new Futures(Objects.requireNonNull(executor));
      return this;
    }

    /** Sets gRPC's own options, such as interceptors or a balancing policy. */
    public Builder configureChannel(Consumer<ManagedChannelBuilder<?>> configure) {
      this.configure = this.configure.andThen(configure);
      return this;
    }

    /** The client connects at its first call. */
    public TensorwireClient build() {
      ManagedChannelBuilder<?> channel = Connection.builder(target, credentials);
      configure.accept(channel);
      return new TensorwireClient(new Connection(channel.build(), target), retry, timeout, futures);
    }
  }
}
