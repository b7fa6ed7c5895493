package faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.apache.flume.Context;

/** Makes a plugin go wrong. The file faults/ID.POINT says how, and after how many good calls. */
final class Fault {
  private static final List<byte[]> LEAK = new ArrayList<>();

  private final String id;
  private final AtomicInteger passed = new AtomicInteger();

  Fault(Context context) {
    id = context.getString("id");
    lifecycle("configure");
  }

  /** Also notes the call in the file calls/ID. */
  void lifecycle(String point) {
    append("calls/" + id, point + "\n");
    at(point);
  }

  void work() {
    at("work");
  }

  private void at(String point) {
    File file = new File("faults", id + "." + point);
    String[] words = file.exists() ? read(file.getPath()).split(" ") : new String[0];
    if (words.length != 2 || passed.getAndIncrement() < Integer.parseInt(words[1])) {
      return;
    }
    String how = words[0];
    if (how.equals("hang")) {
      while (file.exists()) {
        Thread.interrupted();
        LockSupport.parkNanos(50_000_000);
      }
    } else if (how.equals("throw")) {
      throw new IllegalStateException(id + " fails in " + point);
    } else if (file.delete()) {
      once(how);
    }
  }

  private void once(String how) {
    switch (how) {
      case "stumble":
        throw new IllegalStateException(id + " stumbles");
      case "halt":
        Runtime.getRuntime().halt(9);
        break;
      case "exit":
        // As in many a plugin, the hook needs a lock that the caller of exit has.
        Runtime.getRuntime().addShutdownHook(new Thread(this::needLock));
        synchronized (this) {
          System.exit(0);
        }
        break;
      case "leak":
        leak();
        break;
      default:
        for (int i = 0; i < 20_000; i++) {
          (i % 2 == 0 ? System.out : System.err).println("flood \0\0\0\1\0\0\0\2 " + i);
        }
        System.out.println(new String(new char[1 << 20]).replace('\0', 'x') + " the flood ends");
    }
  }

  private synchronized void needLock() {}

  private static void leak() {
    try {
      while (true) {
        LEAK.add(new byte[1 << 20]);
      }
    } catch (Throwable error) {
      LEAK.remove(0);
      throw new RuntimeException(error);
    }
  }

  static String read(String path) {
    try {
      return new String(Files.readAllBytes(Paths.get(path)), UTF_8);
    } catch (IOException missing) {
      return "";
    }
  }

  static void append(String path, String text) {
    append(path, text.getBytes(UTF_8));
  }

  static void append(String path, byte[] bytes) {
    try (OutputStream out = new FileOutputStream(path, true)) {
      out.write(bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
