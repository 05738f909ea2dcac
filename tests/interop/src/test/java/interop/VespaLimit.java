package interop;

import java.util.Arrays;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.stream.LongStream;
import tensorwire.Format;

/** The known reasons for which Vespa's Java cannot read back what it wrote. */
enum VespaLimit {
  INFINITY(
      "it writes infinity as null in JSON",
      (form, sample) -> isJson(form) && Arrays.stream(sample.cells()).anyMatch(Double::isInfinite)),
  EMPTY_LABEL(
      "its binary reader fails on an empty label",
      (form, sample) -> form == VespaForm.BINARY && sample.labels().contains("")),
  BOTH_QUOTES(
      "a literal has no way to write a label with both kinds of quote",
      (form, sample) -> form.format == Format.LITERAL && sample.hasBothQuotes()),
  BLOCK_OF_ONE(
      "it writes a block of one cell as a bare number in a short literal, and reads only a list",
      (form, sample) ->
          (form == VespaForm.SHORT_LITERAL || form == VespaForm.UNTYPED_SHORT_LITERAL)
              && sample.mapped().size() == 1
              && !sample.indexed().isEmpty()
              && LongStream.of(sample.sizes()).allMatch(size -> size == 1)),
  BARE_BLOCKS(
      "it takes a bare JSON array of blocks for one of cells",
      (form, sample) ->
          isBareShortJson(form) && sample.mapped().size() > 1 && !sample.indexed().isEmpty()),
  LABEL_AS_KEY(
      "it takes the label \"cells\" or \"blocks\" in a bare JSON object for the key of that name",
      (form, sample) ->
          isBareShortJson(form)
              && sample.mapped().size() == 1
              && (sample.labels().contains("cells") || sample.labels().contains("blocks")));

  final String reason;
  private final BiPredicate<VespaForm, Sample> applies;

  VespaLimit(String reason, BiPredicate<VespaForm, Sample> applies) {
    this.reason = reason;
    this.applies = applies;
  }

  /** Empty if Java does read this sample back. A failure with no known reason fails the test. */
  static Optional<VespaLimit> met(VespaForm form, Sample sample, byte[] written) {
    RuntimeException failure = null;
    try {
      if (Content.of(VespaForm.read(form.format, sample.vespaType(), written))
          .equals(sample.content())) {
        return Optional.empty();
      }
    } catch (RuntimeException e) {
      failure = e;
    }
    for (VespaLimit limit : values()) {
      if (limit.applies.test(form, sample)) {
        return Optional.of(limit);
      }
    }
    throw new AssertionError(
        "Java does not read its own " + form + ", for no known reason", failure);
  }

  private static boolean isJson(VespaForm form) {
    return form.format == Format.JSON || form.format == Format.JSON_HEX;
  }

  private static boolean isBareShortJson(VespaForm form) {
    return form == VespaForm.DIRECT_SHORT_JSON || form == VespaForm.DIRECT_HEX_JSON;
  }
}
