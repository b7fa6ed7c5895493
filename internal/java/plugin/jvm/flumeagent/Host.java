package flumeagent;

import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** The child JVM of a flume-agent. It runs plugins as the agent asks, and halts when the agent is gone. */
public final class Host {
  private final Link link = new Link();
  private final Map<Integer, Plugin> plugins = new ConcurrentHashMap<>();
  // Each request has a thread, so that a plugin that blocks holds up no other.
  private final ExecutorService threads = Executors.newCachedThreadPool(task -> new Thread(task, "flume-agent-call"));

  private Host() throws IOException {}

  public static void main(String[] args) throws IOException {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      Exit.haltIfFatal(error);
      System.err.print("Exception in thread \"" + thread.getName() + "\" ");
      error.printStackTrace();
    });
    Exit.watch();
    Host host = new Host();
    host.link.send(new Outgoing(Op.HELLO, 0).text(System.getProperty("java.version")).text(Classes.missingOfFlume()));
    Logging.showInfoUnlessConfigured();
    new Thread(() -> orHalt(host::report), "flume-agent-report").start();
    orHalt(host::serve);
  }

  private static void orHalt(Task loop) {
    try {
      loop.run();
    } catch (Throwable error) {
      Exit.halt(error);
    }
  }

  /** Reads the link, which never waits for a plugin. */
  private void serve() throws IOException {
    for (Incoming request = link.read(); request != null; request = link.read()) {
      if (request.op != Op.WORK) {
        dispatch(request);
      } else if (!Exit.begun()) {
        work(request);
        return;
      }
    }
    Runtime.getRuntime().halt(0);
  }

  /** Has another thread go on reading, so that the request does not wait for a thread to wake. */
  private void work(Incoming request) {
    Plugin plugin = plugins.get(request.plugin);
    threads.execute(() -> orHalt(this::serve));
    answerNow(request, reply -> plugin.work(request, reply));
  }

  private void dispatch(Incoming request) {
    Plugin plugin = plugins.get(request.plugin);
    switch (request.op) {
      case CHECK:
        answer(request, reply -> Classes.load(Kind.values()[request.number()], request.text()));
        break;
      case OPEN:
        Plugin opened = Plugin.of(new Definition(request), link);
        plugins.put(request.plugin, opened);
        answer(request, reply -> opened.open(plugins.values()));
        break;
      case START:
        answer(request, reply -> plugin.start());
        break;
      case STOP:
        plugin.beginStop();
        answer(request, reply -> {
          try {
            plugin.stop();
          } finally {
            plugins.remove(request.plugin);
          }
        });
        break;
      case EXIT:
        threads.execute(() -> System.exit(0));
        break;
      default:
        if (plugin != null) {
          plugin.receive(request);
        }
    }
  }

  private interface Work {
    void writeTo(Outgoing reply) throws Exception;
  }

  private void answer(Incoming request, Work work) {
    threads.execute(() -> orHalt(() -> answerNow(request, work)));
  }

  private void answerNow(Incoming request, Work work) {
    Outgoing reply = new Outgoing(Op.REPLY, request.plugin);
    try {
      work.writeTo(reply);
    } catch (Throwable error) {
      reply = new Outgoing(Op.FAILURE, request.plugin).error(error);
    }
    link.send(reply.ofCall(request.call));
  }

  /** Sends the counters each second, which also shows the agent that the JVM is alive. */
  private void report() throws InterruptedException {
    Counters counters = new Counters();
    while (true) {
      Thread.sleep(1000);
      plugins.values().forEach(Plugin::watch);
      link.send(counters.latest(threads));
    }
  }
}
