package tensorwire;

import com.google.protobuf.Any;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.rpc.ErrorInfo;
import com.google.rpc.RetryInfo;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.protobuf.StatusProto;
import java.nio.channels.ClosedChannelException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import tensorwire.v1.BadRow;
import tensorwire.v1.ItemError;

/** A refused input or a failed call. */
public final class TensorwireException extends RuntimeException {
  private static final long serialVersionUID = 3;

  /** A limit of gRPC's own, or of a proxy, comes with no reason. */
  private static final Set<String> TOO_LARGE =
      Set.of("REQUEST_TOO_LARGE", "REPLY_TOO_LARGE", "MEMORY_LIMIT", "");

  /** All that was said about the failure, in the form that one item's error has. */
  private final ItemError error;

  /** The row, id and field, as far as they are known. It may be null, and its row negative. */
  private final BadRow place;

  /** Whether it is of a call with a mapping. The server then words the place and the advice. */
  private final boolean mapped;

  final Duration retryAfter;

  private TensorwireException(ItemError error, Duration retryAfter, Throwable cause) {
    this(error, null, false, retryAfter, cause);
  }

  private TensorwireException(
      ItemError error, BadRow place, boolean mapped, Duration retryAfter, Throwable cause) {
    super(cause);
    this.error = error;
    this.place = place;
    this.mapped = mapped;
    this.retryAfter = retryAfter;
  }

  TensorwireException(Status status) {
    this(described(status).build(), Duration.ZERO, status.getCause());
  }

  static TensorwireException of(Status status, Metadata trailers) {
    // gRPC's word for a connection that is lost just as a call begins.
    if (status.getCode() == Status.Code.UNKNOWN
        && status.getCause() instanceof ClosedChannelException lost) {
      return new TensorwireException(
          Status.UNAVAILABLE.withDescription(status.getDescription()).withCause(lost));
    }
    ItemError.Builder error = described(status);
    Duration retryAfter = Duration.ZERO;
    BadRow place = null;
    try {
      for (Any detail : StatusProto.fromStatusAndTrailers(status, trailers).getDetailsList()) {
        if (detail.is(ErrorInfo.class)) {
          ErrorInfo info = detail.unpack(ErrorInfo.class);
          error.setReason(info.getReason()).setProblem(info.getMetadataOrDefault("problem", ""));
          place = place(info.getMetadataMap());
          String remedies = info.getMetadataOrDefault("remedies", "");
          error.addAllRemedies(remedies.isEmpty() ? List.of() : List.of(remedies.split(",")));
        } else if (detail.is(RetryInfo.class)) {
          var delay = detail.unpack(RetryInfo.class).getRetryDelay();
          retryAfter = Duration.ofSeconds(delay.getSeconds(), delay.getNanos());
        }
      }
    } catch (InvalidProtocolBufferException | IllegalArgumentException badDetails) {
      var plain = new TensorwireException(status);
      plain.addSuppressed(badDetails);
      return plain;
    }
    return new TensorwireException(error.build(), place, false, retryAfter, status.getCause());
  }

  /** That of a query's bad value, or of a bad document in a body. */
  private static BadRow place(Map<String, String> metadata) {
    var place = BadRow.newBuilder().setRow(Long.parseLong(metadata.getOrDefault("row", "-1")));
    Optional.ofNullable(metadata.get("id")).ifPresent(place::setId);
    Optional.ofNullable(metadata.get("field")).ifPresent(place::setField);
    return place.build();
  }

  static TensorwireException of(ItemError item) {
    return new TensorwireException(item, Duration.ZERO, null);
  }

  static TensorwireException of(BadRow row) {
    return new TensorwireException(row.getError(), row, true, Duration.ZERO, null);
  }

  /** The client's own refusal of an item. The cause may be null. */
  static TensorwireException invalid(String reason, String message, Throwable cause) {
    return of(Status.INVALID_ARGUMENT.withDescription(message).withCause(cause), reason);
  }

  /** What the client has found, under the reason that the server has for it. */
  static TensorwireException of(Status status, String reason) {
    return new TensorwireException(
        described(status).setReason(reason).build(), Duration.ZERO, status.getCause());
  }

  static TensorwireException unexpected(String what) {
    return new TensorwireException(Status.INTERNAL.withDescription("the server sent " + what));
  }

  /** Leaves the thread interrupted, for its owner to see. */
  static TensorwireException interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return new TensorwireException(
        Status.CANCELLED.withDescription("the thread was interrupted").withCause(cause));
  }

  private static ItemError.Builder described(Status status) {
    return ItemError.newBuilder()
        .setCode(status.getCode().value())
        .setMessage(Objects.requireNonNullElse(status.getDescription(), "no details"));
  }

  /** With the server's address, if nothing shows that the server has answered. */
  TensorwireException from(String address) {
    boolean silent = code() == Status.Code.UNAVAILABLE || code() == Status.Code.DEADLINE_EXCEEDED;
    if (!silent || !reason().isEmpty()) {
      return this;
    }
    String message = "no answer from " + address + ": " + error.getMessage();
    return new TensorwireException(
        error.toBuilder().setMessage(message).build(), place, mapped, retryAfter, getCause());
  }

  TensorwireException inRow(int number) {
    BadRow row = BadRow.newBuilder().setRow(number).build();
    return new TensorwireException(error, row, mapped, retryAfter, getCause());
  }

  TensorwireException ofMapping() {
    return mapped ? this : new TensorwireException(error, place, true, retryAfter, getCause());
  }

  /** As the error of a record, where the server could not name that. */
  BadRow.Builder asBadRow(long row) {
    String message = (row < 0 ? "" : "row " + row + ": ") + error.getMessage();
    return BadRow.newBuilder().setRow(row).setError(error.toBuilder().setMessage(message));
  }

  @Override
  public String getMessage() {
    return (reason().isEmpty() ? code() : reason())
        + (row().isEmpty() || mapped ? ": " : ": row " + place.getRow() + ": ")
        + (mapped
            ? error.getMessage()
            : Remedies.message(error.getMessage(), error.getProblem(), remedies()));
  }

  public Status.Code code() {
    return Status.fromCodeValue(error.getCode()).getCode();
  }

  /**
   * The stable name for the cause, such as "VALUE_OUT_OF_RANGE". It is empty if the call failed in
   * the client or on the network.
   */
  public String reason() {
    return error.getReason();
  }

  /** The names of the ways out, best first, such as "SATURATE". The message has them in words. */
  public List<String> remedies() {
    return List.copyOf(error.getRemediesList());
  }

  /** What is wrong, without the reason, the row and the remedies. */
  public String problem() {
    return error.getProblem().isEmpty() ? error.getMessage() : error.getProblem();
  }

  /** In a call on rows or records: the first bad one, counted from 0 in the whole input. */
  public OptionalInt row() {
    return place == null || place.getRow() < 0 || place.getRow() > Integer.MAX_VALUE
        ? OptionalInt.empty()
        : OptionalInt.of((int) place.getRow());
  }

  /** The key of a bad record or the id of a bad hit, if it has one. */
  public Optional<String> id() {
    return Optional.ofNullable(place).filter(BadRow::hasId).map(BadRow::getId);
  }

  /** The field or input at fault, or the member that the client could not write. */
  public Optional<String> field() {
    return Optional.ofNullable(place).filter(BadRow::hasField).map(BadRow::getField);
  }

  boolean isOverloaded() {
    return reason().equals("OVERLOADED");
  }

  /** Whether the same call may succeed later. */
  boolean isTransient() {
    return code() == Status.Code.UNAVAILABLE || isOverloaded();
  }

  /** Whether a stream, or fewer items in a message, may succeed. */
  boolean isTooLarge() {
    return code() == Status.Code.RESOURCE_EXHAUSTED && TOO_LARGE.contains(reason());
  }

  /** Whether the input is at fault, and not the server or the way to it. */
  boolean isRefusal() {
    return code() == Status.Code.INVALID_ARGUMENT
        || code() == Status.Code.RESOURCE_EXHAUSTED && !isOverloaded();
  }
}
