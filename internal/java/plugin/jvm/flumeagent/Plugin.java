package flumeagent;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.flume.Context;
import org.apache.flume.lifecycle.LifecycleAware;
import org.apache.flume.lifecycle.LifecycleState;

/** One instance of a user's class. This is its life, and a subclass adapts one of Flume's interfaces. */
abstract class Plugin {
  private static final String START = "start()";
  /** How long after its stop began a plugin holds its successor back, and how long if it was stuck already. */
  private static final int PREDECESSOR_SECONDS = 30;
  private static final int STUCK_PREDECESSOR_SECONDS = 2;

  final Definition definition;
  final Link link;
  volatile boolean stopping;
  /** Set when the plugin moves events, which shows that it is not stuck. */
  volatile boolean progressed;

  /** The threads that are in the plugin's code. It is also their lock. */
  private final List<Call> calls = new ArrayList<>();
  private final CountDownLatch stopped = new CountDownLatch(1);
  private volatile boolean started;
  private volatile boolean stuck;
  private volatile long stopDeadline;

  private static final class Call {
    final Thread thread = Thread.currentThread();
    final String method;
    int seconds;

    Call(String method) {
      this.method = method;
    }
  }

  Plugin(Definition definition, Link link) {
    this.definition = definition;
    this.link = link;
  }

  static Plugin of(Definition definition, Link link) {
    switch (definition.kind) {
      case SOURCE: return new SourcePlugin(definition, link);
      case SINK: return new SinkPlugin(definition, link);
      case INTERCEPTOR: return new InterceptorPlugin(definition, link);
      case SELECTOR: return new SelectorPlugin(definition, link);
      case SERIALIZER: return new SerializerPlugin(definition, link);
      case DESERIALIZER: return new DeserializerPlugin(definition, link);
      case HANDLER: return new HandlerPlugin(definition, link);
      default: return new FilterPlugin(definition, link);
    }
  }

  /** Makes the instance, and gives it its keys. */
  abstract void configure(Context context) throws Exception;

  void onStart() throws Exception {}

  /** Follows onStart, even if that failed. */
  void onStop() throws Exception {}

  /** Answers a request, on a thread of its own. */
  void work(Incoming request, Outgoing reply) throws Exception {
    throw new IllegalStateException("a " + definition.kind + " takes no requests");
  }

  /** Takes a message that has no reply. It must not wait for the plugin. */
  void receive(Incoming message) {}

  /** Whether the plugin has reason not to return, such as a full channel. */
  boolean waiting() {
    return false;
  }

  /** How long a call may take before it counts as stuck. */
  int patienceSeconds() {
    return 5;
  }

  final <T> T create(Class<T> role) throws Exception {
    return Classes.create(definition.kind, definition.className, role);
  }

  final Outgoing message(Op op) {
    return new Outgoing(op, definition.id);
  }

  final void open(Collection<Plugin> others) throws Exception {
    call("configure()", () -> {
      // As in Flume, the instance that this one replaces lets go of its ports and files first.
      boolean holdsResources = definition.kind != Kind.SERIALIZER && definition.kind != Kind.DESERIALIZER;
      for (Plugin other : others) {
        if (holdsResources && other.stopping && other.definition.prefix.equals(definition.prefix)) {
          other.stopped.await(other.stopDeadline - System.nanoTime(), TimeUnit.NANOSECONDS);
        }
      }
      configure(new Context(definition.keys));
    });
  }

  final void start() throws Exception {
    call(START, () -> {
      started = true;
      onStart();
    });
  }

  /** Flume's base classes catch what their start throws, and only change their state. */
  static void startChecked(LifecycleAware component) {
    component.start();
    if (component.getLifecycleState() == LifecycleState.ERROR) {
      throw new Refusal("start() left it in the state ERROR; the JVM's output has the cause");
    }
  }

  /** Is called by the link's reader, so that a successor's open cannot overtake it. */
  final void beginStop() {
    stopDeadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(stuck ? STUCK_PREDECESSOR_SECONDS : PREDECESSOR_SECONDS);
    stopping = true;
  }

  /** Interrupts the calls under way and waits for them, as Flume's runners do, and then stops the instance. */
  final void stop() throws Exception {
    Call call = new Call("stop()");
    try {
      synchronized (calls) {
        calls.forEach(other -> other.thread.interrupt());
        // Some sources do all their work in start(), until stop() sets a flag.
        while (calls.stream().anyMatch(other -> !other.method.equals(START))) {
          calls.wait();
        }
        if (!calls.isEmpty()) {
          calls.wait(1000);
        }
        calls.add(call);
      }
      if (started) {
        onStop();
      }
    } finally {
      leave(call);
      stopped.countDown();
    }
  }

  /** Runs the plugin's code, where watch and stop can see it. */
  final void call(String method, Task task) throws Exception {
    Call call = new Call(method);
    synchronized (calls) {
      if (stopping) {
        throw new InterruptedException("the plugin is stopping");
      }
      calls.add(call);
    }
    try {
      task.run();
    } finally {
      leave(call);
    }
  }

  private void leave(Call call) {
    synchronized (calls) {
      calls.remove(call);
      calls.notifyAll();
    }
    Thread.interrupted(); // The thread's next task may be another plugin's.
  }

  /** Repeats a step on a thread of the plugin's own, until the plugin stops. */
  final void repeat(String threadName, Task step) {
    new Thread(() -> {
      try {
        call("process()", () -> {
          while (!stopping) {
            try {
              step.run();
            } catch (InterruptedException interrupted) {
              // The loop ends if the interrupt came from stop.
            }
          }
        });
      } catch (InterruptedException stoppedFirst) {
        // There is nothing to do.
      } catch (Throwable error) {
        Exit.halt(error);
      }
    }, threadName + "-" + definition.name).start();
  }

  /** Is called each second. It tells the agent when a call becomes stuck, and when none is any more. */
  final void watch() {
    boolean excused = !stopping && (progressed || waiting());
    progressed = false;
    Call late = null;
    synchronized (calls) {
      for (Call call : calls) {
        call.seconds = excused ? 0 : call.seconds + 1;
        late = call.seconds > patienceSeconds() ? call : late;
      }
    }
    if (stuck == (late != null)) {
      return;
    }
    stuck = late != null;
    StringBuilder stack = new StringBuilder();
    for (StackTraceElement frame : stuck ? late.thread.getStackTrace() : new StackTraceElement[0]) {
      stack.append("\tat ").append(frame).append('\n');
    }
    link.send(message(Op.STUCK).text(stuck ? late.method : "").text(stack.toString()));
  }
}
