package tensorwire;

/** How a mapping is applied. Immutable. */
public final class DocumentOptions {
  private static final DocumentOptions DEFAULTS = new DocumentOptions(null, false, "");

  /** Null for what the mapping says. */
  final Boolean update;

  final boolean rejects;
  final String digest;

  private DocumentOptions(Boolean update, boolean rejects, String digest) {
    this.update = update;
    this.rejects = rejects;
    this.digest = digest;
  }

  public static DocumentOptions defaults() {
    return DEFAULTS;
  }

  /** Makes updates of records, which assign each field, or else puts. Default: the mapping's. */
  public DocumentOptions withUpdate(boolean update) {
    return new DocumentOptions(update, rejects, digest);
  }

  /** Lists bad records in {@link Documents#rejects}. Otherwise the first ends the call. */
  public DocumentOptions withRejects(boolean rejects) {
    return new DocumentOptions(update, rejects, digest);
  }

  /** Fails with MAPPING_CHANGED unless the mapping has this digest. */
  public DocumentOptions withDigest(String digest) {
    return new DocumentOptions(update, rejects, Unicode.check("the digest", digest));
  }
}
