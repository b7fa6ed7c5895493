package flumeagent;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What the agent says of a plugin when it opens it. */
final class Definition {
  final int id;
  final Kind kind;
  final String className;
  /** The name of the source or sink that the plugin is, or is part of. */
  final String name;
  /** Where its keys are in the config. */
  final String prefix;
  final Map<String, String> keys = new HashMap<>();
  final List<String> channels;

  Definition(Incoming request) {
    id = request.plugin;
    kind = Kind.values()[request.number()];
    className = request.text();
    name = request.text();
    prefix = request.text();
    for (int left = request.number(); left > 0; left--) {
      keys.put(request.text(), request.text());
    }
    channels = request.texts();
  }
}
