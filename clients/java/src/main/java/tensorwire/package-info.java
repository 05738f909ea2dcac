/**
 * A client for the tensorwire service, which turns arrays into Vespa tensors and back. Start at
 * {@link tensorwire.TensorwireClient}.
 *
 * <p>No argument may be null. A string with an unpaired surrogate, which protobuf would send as a
 * question mark, is refused with {@link IllegalArgumentException} by the method that takes it.
 */
package tensorwire;
