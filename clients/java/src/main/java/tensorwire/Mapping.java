package tensorwire;

import java.util.List;
import tensorwire.v1.DocumentServiceGrpc;
import tensorwire.v1.ListMappingsRequest;

/**
 * One of the server's mappings.
 *
 * @param digest changes with any of the texts that it was read from
 * @param update whether it makes updates where a call does not say
 */
public record Mapping(
    String name,
    String digest,
    String documentType,
    String namespace,
    boolean update,
    List<Target> fields,
    List<Target> inputs) {
  /**
   * A field, or a query's input.
   *
   * @param type as a schema has it; empty for an input whose type cannot be told
   * @param column the member of a record that fills it
   */
  public record Target(String name, String type, String column) {}

  static List<Mapping> list(Calls calls) {
    var request = ListMappingsRequest.getDefaultInstance();
    var reply = calls.unary(DocumentServiceGrpc.getListMappingsMethod(), request);
    return reply.getMappingsList().stream().map(Mapping::of).toList();
  }

  private static Mapping of(tensorwire.v1.Mapping wire) {
    return new Mapping(
        wire.getName(),
        wire.getDigest(),
        wire.getDocumentType(),
        wire.getNamespace(),
        wire.getUpdate(),
        targets(wire.getFieldsList()),
        targets(wire.getInputsList()));
  }

  private static List<Target> targets(List<tensorwire.v1.Mapping.Target> wire) {
    return wire.stream()
        .map(one -> new Target(one.getName(), one.getType(), one.getColumn()))
        .toList();
  }
}
