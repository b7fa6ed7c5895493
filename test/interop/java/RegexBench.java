import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.regex.Pattern;

/**
 * Searches the lines of standard input for a regex as Flume does. Prints the nanoseconds that a
 * search takes in the best round, and the count of lines that match.
 */
public class RegexBench {
  public static void main(String[] args) throws Exception {
    Pattern pattern = Pattern.compile(args[0]);
    byte[][] bodies = new String(System.in.readAllBytes(), UTF_8).lines().map(line -> line.getBytes(UTF_8)).toArray(byte[][]::new);
    long best = Long.MAX_VALUE;
    int found = 0;
    for (long end = System.nanoTime() + 1_500_000_000L; System.nanoTime() < end; ) {
      long start = System.nanoTime();
      found = search(pattern, bodies);
      best = Math.min(best, System.nanoTime() - start);
    }
    System.out.println((double) best / bodies.length + " " + found);
  }

  static int search(Pattern pattern, byte[][] bodies) {
    int found = 0;
    for (byte[] body : bodies) {
      found += pattern.matcher(new String(body, UTF_8)).find() ? 1 : 0;
    }
    return found;
  }
}
