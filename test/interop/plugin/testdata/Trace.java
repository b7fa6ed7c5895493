package plugins;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.flume.Context;

/** Notes the calls that one plugin gets, in a file of the folder that -Dplugins.trace names. */
final class Trace {
  private final File file;
  private final Set<String> repeating = new HashSet<>();

  Trace(String name) {
    file = new File(System.getProperty("plugins.trace"), name);
  }

  synchronized void call(String call) {
    try (OutputStream out = new FileOutputStream(file, true)) {
      out.write((call + "\n").getBytes(UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void call(String call, Context context) {
    Map<String, String> keys = new TreeMap<>(context.getParameters());
    // Flume gives a source its channels in the order of a hash table.
    keys.computeIfPresent("channels", (key, names) -> new TreeSet<>(Arrays.asList(names.split(" "))).toString());
    // The agent keeps the keys of a source's interceptors and selector to itself.
    keys.keySet().removeIf(key -> key.startsWith("interceptors") || key.startsWith("selector."));
    call(call + " " + keys);
  }

  /** Notes only the first of a kind of call whose number depends on timing. */
  synchronized void first(String call) {
    if (repeating.add(call)) {
      call(call);
    }
  }
}
