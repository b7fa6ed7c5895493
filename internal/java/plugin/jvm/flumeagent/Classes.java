package flumeagent;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Modifier;

/** Finds the classes of plugins. */
final class Classes {
  private Classes() {}

  /** Returns a class that every plugin needs and the classpath lacks, or "". There is one for each jar. */
  static String missingOfFlume() {
    String[] needed = {
      "org.apache.flume.Sink", "org.apache.flume.Event", "org.apache.flume.Context", "org.slf4j.Logger", "com.google.common.base.Preconditions",
    };
    for (String name : needed) {
      if (ClassLoader.getSystemResource(name.replace('.', '/') + ".class") == null) {
        return name;
      }
    }
    return "";
  }

  /** Returns a class that can be a plugin of that kind, and does not initialise it. */
  static Class<?> load(Kind kind, String name) throws ClassNotFoundException {
    try {
      Class<?> type = find(name, kind);
      if (!implementsOneOf(type, kind.interfaces)) {
        throw new Refusal("the class " + name + " does not implement " + String.join(" or ", kind.interfaces) + hint(name, kind));
      }
      if (!Modifier.isPublic(type.getModifiers()) || Modifier.isAbstract(type.getModifiers())) {
        throw new Refusal("the class " + name + " must be public and not abstract");
      }
      type.getConstructor();
      return type;
    } catch (NoSuchMethodException missing) {
      throw new Refusal("the class " + name + " needs a public constructor without arguments, and must be static if it is nested");
    } catch (UnsupportedClassVersionError newer) {
      throw new Refusal("the class " + name + " needs a newer Java than " + System.getProperty("java.version") + " in "
          + System.getProperty("java.home") + "; set JAVA_HOME");
    }
  }

  static <T> T create(Kind kind, String name, Class<T> role) throws Exception {
    try {
      return role.cast(load(kind, name).getConstructor().newInstance());
    } catch (InvocationTargetException thrown) {
      throw thrown.getCause() instanceof Exception ? (Exception) thrown.getCause() : thrown;
    }
  }

  private static Class<?> find(String name, Kind kind) throws ClassNotFoundException {
    try {
      return forName(name);
    } catch (ClassNotFoundException missing) {
      String hint = hint(name, kind);
      if (hint.isEmpty()) {
        throw missing;
      }
      throw new Refusal("there is no class " + name + hint);
    }
  }

  /** People name an interceptor in place of its builder, or write the builder with a dot. */
  private static String hint(String name, Kind kind) {
    for (String meant : new String[] {name + "$Builder", name.replaceFirst("\\.([^.]+)$", "\\$$1")}) {
      try {
        if (implementsOneOf(forName(meant), kind.interfaces)) {
          return "; did you mean " + meant + "?";
        }
      } catch (ClassNotFoundException | LinkageError other) {
        // Then it is not what was meant.
      }
    }
    return "";
  }

  private static boolean implementsOneOf(Class<?> type, String[] interfaces) throws ClassNotFoundException {
    for (String name : interfaces) {
      if (forName(name).isAssignableFrom(type)) {
        return true;
      }
    }
    return false;
  }

  private static Class<?> forName(String name) throws ClassNotFoundException {
    return Class.forName(name, false, Classes.class.getClassLoader());
  }
}
