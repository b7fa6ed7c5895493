package flumeagent;

import java.util.stream.Stream;

/** Log4j's defaults. */
final class Logging {
  private Logging() {}

  /** Without a config file Log4j 2 shows only errors, and Log4j 1 nothing at all. With one, it is left alone. */
  static void showInfoUnlessConfigured() {
    System.getProperties().putIfAbsent("org.apache.logging.log4j.level", "INFO");
    boolean configured = System.getProperty("log4j.configuration") != null || exists("log4j.properties", "log4j.xml");
    // Log4j 2's bridge has the classes of Log4j 1, but not this one.
    if (configured || !exists("org/apache/log4j/net/SocketNode.class")) {
      return;
    }
    try {
      Class.forName("org.apache.log4j.BasicConfigurator").getMethod("configure").invoke(null);
      Class<?> level = Class.forName("org.apache.log4j.Level");
      Class<?> logger = Class.forName("org.apache.log4j.Logger");
      logger.getMethod("setLevel", level).invoke(logger.getMethod("getRootLogger").invoke(null), level.getField("INFO").get(null));
    } catch (ReflectiveOperationException | LinkageError error) {
      System.err.println("Log4j 1 cannot be set up: " + error);
    }
  }

  private static boolean exists(String... resources) {
    return Stream.of(resources).anyMatch(name -> ClassLoader.getSystemResource(name) != null);
  }
}
