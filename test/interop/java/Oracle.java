import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.net.InetSocketAddress;
import java.net.ProxySelector;
import java.net.URI;
import java.nio.charset.Charset;
import java.text.SimpleDateFormat;
import java.util.Arrays;
import java.util.Base64;
import java.util.Date;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Properties;
import java.util.TimeZone;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.joda.time.DateTimeZone;
import org.joda.time.format.DateTimeFormat;

/** Answers one question a line. A question is fields separated by spaces; fields and answers are in Base64. */
public class Oracle {
  public static void main(String[] args) throws Exception {
    var in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    try (var out = new PrintWriter(System.out)) {
      for (String line; (line = in.readLine()) != null; ) {
        String[] fields = Arrays.stream(line.split(" ", -1))
            .map(field -> new String(Base64.getDecoder().decode(field), UTF_8)).toArray(String[]::new);
        String answer;
        try {
          answer = answer(fields);
        } catch (RuntimeException | java.text.ParseException e) {
          answer = "refused";
        }
        out.println(Base64.getEncoder().encodeToString(answer.getBytes(UTF_8)));
      }
    }
  }

  static String answer(String[] q) throws java.text.ParseException {
    return switch (q[0]) {
      case "describe" -> describe(Pattern.compile(q[1]).matcher(q[2]));
      case "replace" -> Pattern.compile(q[1]).matcher(q[2]).replaceAll(q[3]);
      case "split" -> String.join("|", q[2].split(q[1]));
      case "format" -> simple(q[1], q[2]).format(new Date(Long.parseLong(q[3])));
      case "parse" -> "" + simple(q[1], q[2]).parse(q[3]).getTime();
      case "joda" -> "" + DateTimeFormat.forPattern(q[1]).withLocale(Locale.US)
          .withZone(DateTimeZone.forTimeZone(TimeZone.getTimeZone(q[2]))).parseDateTime(q[3]).getMillis();
      case "encode" -> HexFormat.of().formatHex(q[2].getBytes(Charset.forName(q[1])));
      case "zone" -> "" + TimeZone.getDefault().getOffset(Long.parseLong(q[1])) / 1000;
      case "proxy" -> proxy(q[1], URI.create(q[2]));
      default -> throw new AssertionError(q[0]);
    };
  }

  /** Names the proxy that Java would choose under some properties. It connects to nothing. */
  static String proxy(String properties, URI uri) {
    var before = (Properties) System.getProperties().clone();
    try {
      for (String property : properties.split(" ")) {
        String[] parts = property.split("=", 2);
        System.setProperty(parts[0], parts[1]);
      }
      return ProxySelector.getDefault().select(uri).get(0).address() instanceof InetSocketAddress address
          ? address.getHostString() + ":" + address.getPort() : "direct";
    } finally {
      System.setProperties(before);
    }
  }

  static SimpleDateFormat simple(String pattern, String zone) {
    var format = new SimpleDateFormat(pattern, Locale.US);
    format.setTimeZone(TimeZone.getTimeZone(zone));
    return format;
  }

  /** The twin of regextest.Describe. */
  static String describe(Matcher m) {
    var description = new StringBuilder(m.matches() + " ");
    if (!m.reset().find()) {
      return description.toString();
    }
    var mark = new StringBuilder("<$0");
    for (int group = 1; group <= m.groupCount(); group++) {
      description.append(m.group(group) == null ? "false: " : "true:" + m.group(group) + " ");
      mark.append("|$").append(group);
    }
    return description + m.replaceAll(mark + ">");
  }
}
