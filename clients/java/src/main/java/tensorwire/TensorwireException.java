package tensorwire;

import com.google.protobuf.Any;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.rpc.ErrorInfo;
import com.google.rpc.RetryInfo;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.protobuf.StatusProto;
import java.time.Duration;
import tensorwire.v1.ItemError;

/** A refused input or a failed call. */
public final class TensorwireException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Status.Code code;
  private final String reason;
  final Duration retryAfter;

  private TensorwireException(Status status, String reason, Duration retryAfter) {
    super(
        (reason.isEmpty() ? status.getCode() : reason) + ": " + status.getDescription(),
        status.getCause());
    this.code = status.getCode();
    this.reason = reason;
    this.retryAfter = retryAfter;
  }

  TensorwireException(Status status) {
    this(status, "", Duration.ZERO);
  }

  static TensorwireException of(Status status, Metadata trailers) {
    String reason = "";
    Duration retryAfter = Duration.ZERO;
    try {
      for (Any detail : StatusProto.fromStatusAndTrailers(status, trailers).getDetailsList()) {
        if (detail.is(ErrorInfo.class)) {
          reason = detail.unpack(ErrorInfo.class).getReason();
        } else if (detail.is(RetryInfo.class)) {
          var delay = detail.unpack(RetryInfo.class).getRetryDelay();
          retryAfter = Duration.ofSeconds(delay.getSeconds(), delay.getNanos());
        }
      }
    } catch (InvalidProtocolBufferException | IllegalArgumentException badDetails) {
      var error = new TensorwireException(status);
      error.addSuppressed(badDetails);
      return error;
    }
    return new TensorwireException(status, reason, retryAfter);
  }

  static TensorwireException of(ItemError item) {
    Status status = Status.fromCodeValue(item.getCode()).withDescription(item.getMessage());
    return new TensorwireException(status, item.getReason(), Duration.ZERO);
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

  public Status.Code code() {
    return code;
  }

  /**
   * The server's stable name for the cause, such as "VALUE_OUT_OF_RANGE". It is empty if the error
   * arose in the client or on the network.
   */
  public String reason() {
    return reason;
  }

  /** Whether the same call may succeed later. */
  boolean isTransient() {
    return code == Status.Code.UNAVAILABLE || reason.equals("OVERLOADED");
  }

  /** Whether a size limit was passed: the server's, a proxy's or gRPC's own. */
  boolean isTooLarge() {
    return code == Status.Code.RESOURCE_EXHAUSTED && !isTransient();
  }
}
