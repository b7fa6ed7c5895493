package plugins;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import org.apache.flume.Context;
import org.apache.flume.instrumentation.MonitorService;
import org.apache.flume.instrumentation.util.JMXPollUtil;

/** Serves Flume's /metrics on one address. Flume's own server has the same content, but listens on every interface. */
public final class LoopbackMonitor implements MonitorService {
  private InetSocketAddress address;
  private HttpServer server;

  @Override
  public void configure(Context context) {
    address = new InetSocketAddress(context.getString("bind"), context.getInteger("port"));
  }

  @Override
  public void start() {
    try {
      server = HttpServer.create(address, 0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    server.createContext("/metrics", LoopbackMonitor::answer);
    server.start();
  }

  private static void answer(HttpExchange exchange) throws IOException {
    byte[] json = new Gson().toJson(JMXPollUtil.getAllMBeans()).getBytes(UTF_8);
    exchange.sendResponseHeaders(200, json.length);
    exchange.getResponseBody().write(json);
    exchange.close();
  }

  @Override
  public void stop() {
    server.stop(0);
  }
}
