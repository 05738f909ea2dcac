package interop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the Java page's example with Vespa's own tensors. */
class JavaPageTest extends WithServer {
  @Test
  void theExamplePrintsWhatThePageSays(@TempDir Path folder) throws Exception {
    String page = Files.readString(Path.of("../../docs/clients/java.md"));
    String section = page.substring(page.indexOf("## Vespa's own tensors"));
    String source = block(section, "java").replace("localhost:50051", address);
    Files.writeString(folder.resolve("Example.java"), source);
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    String classes = System.getProperty("java.class.path");
    assertEquals(
        block(section, "text"), Programs.run(0, folder, java, "-cp", classes, "Example.java"));
  }

  private static String block(String markdown, String language) {
    String fence = "```" + language + "\n";
    int start = markdown.indexOf(fence) + fence.length();
    return markdown.substring(start, markdown.indexOf("```", start));
  }
}
