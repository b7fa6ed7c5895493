package flumeagent;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.URLDecoder;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.servlet.ReadListener;
import javax.servlet.ServletInputStream;
import javax.servlet.http.Cookie;
import javax.servlet.http.HttpServletRequest;

/** A request that the agent has read. It is a proxy, since the interface differs between Flume's versions. */
final class ServletRequest implements InvocationHandler {
  private static final Pattern CHARSET = Pattern.compile("(?i);\\s*charset\\s*=\\s*\"?([^\\s;\"]+)");

  private final String method;
  private final String protocol;
  private final String scheme;
  private final String rawPath;
  private final String path;
  private final String query;
  private final Address server;
  private final Address local;
  private final Address remote;
  private final long contentLength;
  private final Map<String, List<String>> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
  private final Body body;
  private final Map<String, Object> attributes = new HashMap<>();
  private String encoding;
  private BufferedReader reader;
  private Map<String, String[]> parameters;

  private static final class Address {
    final String host;
    final int port;

    Address(Incoming in) {
      host = in.text();
      port = in.number();
    }
  }

  ServletRequest(Incoming in) {
    method = in.text();
    protocol = in.text();
    scheme = in.text();
    rawPath = in.text();
    path = in.text();
    query = in.text();
    server = new Address(in);
    local = new Address(in);
    remote = new Address(in);
    contentLength = in.longNumber();
    for (int left = in.number(); left > 0; left--) {
      headers.put(in.text(), in.texts());
    }
    body = new Body(in.bytes());
    Matcher charset = CHARSET.matcher(contentType());
    if (charset.find()) {
      encoding = charset.group(1);
    } else if (contentType().equalsIgnoreCase("application/json")) {
      encoding = "UTF-8"; // As Jetty assumes.
    }
  }

  HttpServletRequest proxy() {
    return (HttpServletRequest) Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {HttpServletRequest.class}, this);
  }

  @Override
  public Object invoke(Object proxy, Method called, Object[] args) throws IOException {
    String name = args != null && args[0] instanceof String ? (String) args[0] : "";
    switch (called.getName()) {
      case "getMethod": return method;
      case "getProtocol": return protocol;
      case "getScheme": return scheme;
      case "isSecure": return scheme.equals("https");
      case "getRequestURI": return rawPath;
      case "getRequestURL": return new StringBuffer(scheme + "://" + header("Host") + rawPath);
      case "getServletPath": return path;
      case "getContextPath": return "";
      case "getQueryString": return query.isEmpty() ? null : query;
      case "getServerName": return server.host;
      case "getServerPort": return server.port;
      case "getLocalAddr": case "getLocalName": return local.host;
      case "getLocalPort": return local.port;
      case "getRemoteAddr": case "getRemoteHost": return remote.host;
      case "getRemotePort": return remote.port;
      case "getHeader": return header(name);
      case "getHeaders": return Collections.enumeration(headers.getOrDefault(name, Collections.emptyList()));
      case "getHeaderNames": return Collections.enumeration(headers.keySet());
      case "getIntHeader": return header(name) == null ? -1 : Integer.parseInt(header(name));
      case "getDateHeader": return dateHeader(name);
      case "getCookies": return cookies();
      case "getLocale": return locale();
      case "getContentType": return header("Content-Type");
      case "getContentLength": return (int) contentLength;
      case "getContentLengthLong": return contentLength;
      case "getCharacterEncoding": return encoding;
      case "setCharacterEncoding": return encoding = name;
      case "getInputStream": return body;
      case "getReader": return reader();
      case "getParameter": return parameters().containsKey(name) ? parameters().get(name)[0] : null;
      case "getParameterValues": return parameters().get(name);
      case "getParameterNames": return Collections.enumeration(parameters().keySet());
      case "getParameterMap": return Collections.unmodifiableMap(parameters());
      case "getAttribute": return attributes.get(name);
      case "getAttributeNames": return Collections.enumeration(attributes.keySet());
      case "setAttribute": return attributes.put(name, args[1]);
      case "removeAttribute": return attributes.remove(name);
      case "getPathInfo": case "getPathTranslated": case "getAuthType": case "getRemoteUser": case "getUserPrincipal":
      case "getRequestedSessionId": return null;
      case "toString": return "Request(" + method + " " + rawPath + ")";
      case "hashCode": return hashCode();
      case "equals": return proxy == args[0];
      default: throw new UnsupportedOperationException("flume-agent does not support HttpServletRequest." + called.getName());
    }
  }

  private String header(String name) {
    return headers.containsKey(name) ? headers.get(name).get(0) : null;
  }

  private String contentType() {
    return headers.containsKey("Content-Type") ? header("Content-Type") : "";
  }

  private long dateHeader(String name) {
    return header(name) == null ? -1 : ZonedDateTime.parse(header(name), DateTimeFormatter.RFC_1123_DATE_TIME).toInstant().toEpochMilli();
  }

  private Locale locale() {
    String accepted = header("Accept-Language");
    return accepted == null ? Locale.getDefault() : Locale.forLanguageTag(accepted.split("[,;]", 2)[0].trim());
  }

  private Cookie[] cookies() {
    List<Cookie> cookies = new ArrayList<>();
    for (String pair : String.join(";", headers.getOrDefault("Cookie", Collections.emptyList())).split(";")) {
      String[] parts = pair.split("=", 2);
      try {
        cookies.add(new Cookie(parts[0].trim(), parts.length == 1 ? "" : parts[1].trim().replaceAll("^\"(.*)\"$", "$1")));
      } catch (IllegalArgumentException badName) {
        // Jetty leaves such a cookie out too.
      }
    }
    return cookies.isEmpty() ? null : cookies.toArray(new Cookie[0]);
  }

  private BufferedReader reader() throws IOException {
    if (reader == null) {
      reader = new BufferedReader(new InputStreamReader(body, encoding == null ? ISO_8859_1.name() : encoding));
    }
    return reader;
  }

  /** Those of the query, and of a posted form that has not been read. */
  private Map<String, String[]> parameters() throws IOException {
    if (parameters == null) {
      Map<String, List<String>> values = new LinkedHashMap<>();
      addParameters(values, query, "UTF-8");
      if (method.equals("POST") && contentType().toLowerCase(Locale.ROOT).startsWith("application/x-www-form-urlencoded")) {
        String charset = encoding == null ? "UTF-8" : encoding;
        addParameters(values, new String(body.readRest(), charset), charset);
      }
      parameters = new LinkedHashMap<>();
      values.forEach((key, all) -> parameters.put(key, all.toArray(new String[0])));
    }
    return parameters;
  }

  private static void addParameters(Map<String, List<String>> values, String encoded, String charset) throws IOException {
    for (String pair : encoded.split("&")) {
      String[] parts = pair.split("=", 2);
      if (!pair.isEmpty()) {
        values.computeIfAbsent(URLDecoder.decode(parts[0], charset), key -> new ArrayList<>())
            .add(parts.length == 1 ? "" : URLDecoder.decode(parts[1], charset));
      }
    }
  }

  private static final class Body extends ServletInputStream {
    private final ByteArrayInputStream in;

    Body(byte[] bytes) {
      in = new ByteArrayInputStream(bytes);
    }

    byte[] readRest() {
      byte[] rest = new byte[in.available()];
      in.read(rest, 0, rest.length);
      return rest;
    }

    @Override
    public int read() {
      return in.read();
    }

    @Override
    public int read(byte[] into, int offset, int length) {
      return in.read(into, offset, length);
    }

    @Override
    public int available() {
      return in.available();
    }

    @Override
    public boolean isFinished() {
      return in.available() == 0;
    }

    @Override
    public boolean isReady() {
      return true;
    }

    @Override
    public void setReadListener(ReadListener listener) {
      throw new IllegalStateException("the request is not asynchronous");
    }
  }
}
