package flumeagent;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.flume.Event;

/** The events that the agent has handed to a sink, until the sink commits them or they are returned. */
final class SinkEvents {
  /** How long a take waits for events, so that a sink under load does not find its channel empty between batches. */
  private static final long TAKE_MILLIS = 200;
  /** Some sinks take a whole batch whatever they find. Past this many empty takes in a row, one is waiting for an event. */
  private static final int QUICK_EMPTY_TAKES = 10_000;

  static final class Numbered {
    final long number;
    final Event event;

    Numbered(long number, Event event) {
      this.number = number;
      this.event = event;
    }
  }

  private final Plugin plugin;
  private final Deque<Numbered> queue = new ArrayDeque<>();
  /** How many are in open transactions. */
  private int taken;
  private long nextNumber;
  /** Every event below this number has been committed, or else returned. */
  private long watermark;
  private int watermarkSlot;
  /** Events below this number have been returned. A transaction that still has one no longer decides its fate. */
  private long returnedBelow;
  /** Events have been returned, and the agent has yet to start afresh. Until then, what it sends has crossed that message. */
  private boolean returned;
  private boolean recalled;
  private boolean rolledBack;
  /** The agent has been asked for more events, and has yet to answer. */
  private boolean asked;
  private long emptyTakes;
  private boolean foundEmpty;

  SinkEvents(Plugin plugin) {
    this.plugin = plugin;
  }

  /** Takes a message from the agent, which is fresh if the agent has no other events pending. */
  synchronized void add(boolean fresh, int slot, long firstNumber, List<Event> events) {
    if (fresh) {
      watermarkSlot = slot;
      watermark = firstNumber;
      returned = recalled = false;
    }
    if (!returned) {
      nextNumber = firstNumber;
      for (Event event : events) {
        queue.add(new Numbered(nextNumber++, event));
      }
    }
    asked = false;
    notifyAll();
  }

  /** Lets the open transactions end, and then returns the rest. */
  synchronized void recall() {
    recalled = true;
    returnIfRecalled();
  }

  synchronized boolean isIdle() {
    return queue.isEmpty() && taken == 0;
  }

  synchronized Numbered take() throws InterruptedException {
    if (!available()) {
      if (emptyTakes == 0 && taken > 0) {
        awaitAnswer();
      } else if (emptyTakes == 0 || emptyTakes > QUICK_EMPTY_TAKES) {
        await(TAKE_MILLIS);
      } else {
        askForMore();
      }
    }
    plugin.progressed = true;
    if (!available()) {
      emptyTakes++;
      foundEmpty = true;
      return null;
    }
    emptyTakes = 0;
    taken++;
    return queue.remove();
  }

  /** Waits for events, and returns whether there are any. */
  synchronized boolean await(long millis) throws InterruptedException {
    for (long end = deadline(millis); !available() && nanosUntil(end) > 0; ) {
      askForMore();
      TimeUnit.NANOSECONDS.timedWait(this, nanosUntil(end));
    }
    return available();
  }

  /** One round trip says whether the agent has more events, or the sink's batch is to be short. */
  private void awaitAnswer() throws InterruptedException {
    askForMore();
    for (long end = deadline(TAKE_MILLIS); asked && nanosUntil(end) > 0; ) {
      TimeUnit.NANOSECONDS.timedWait(this, nanosUntil(end));
    }
  }

  synchronized void commit(List<Numbered> events) {
    events.removeIf(e -> e.number < returnedBelow);
    if (events.isEmpty()) {
      return;
    }
    // With nothing left in the queue, the agent needs a message to wake it.
    if (!raiseWatermark(events) || queue.isEmpty()) {
      sendRanges(events);
    }
    taken -= events.size();
    rolledBack = false;
    returnIfRecalled();
  }

  /** Returns whether the watermark now covers the events. */
  private boolean raiseWatermark(List<Numbered> events) {
    long before = watermark;
    for (Numbered event : events) {
      watermark += event.number == watermark ? 1 : 0;
    }
    if (watermarkSlot < 0) {
      return false;
    }
    plugin.link.setWatermark(watermarkSlot, watermark);
    return watermark - before == events.size();
  }

  private void sendRanges(List<Numbered> events) {
    Outgoing ranges = plugin.message(Op.COMMITTED);
    for (int start = 0, end = 1; start < events.size(); end++) {
      if (end == events.size() || events.get(end).number != events.get(end - 1).number + 1) {
        ranges.longNumber(events.get(start).number).longNumber(events.get(end - 1).number + 1);
        start = end;
      }
    }
    plugin.link.send(ranges);
  }

  /** Queues the events again, for a sink that retries within process(). */
  synchronized void rollback(List<Numbered> events) {
    events.removeIf(e -> e.number < returnedBelow);
    for (int i = events.size() - 1; i >= 0; i--) {
      queue.addFirst(events.get(i));
    }
    taken -= events.size();
    rolledBack |= !events.isEmpty();
    returnIfRecalled();
    notifyAll();
  }

  /** Follows a process() that returned, and says whether it found the channel empty. */
  synchronized boolean endOfProcess() {
    // The events of another thread's transaction would be delivered twice if they were returned.
    if (rolledBack && taken == 0) {
      fail(new Refusal("it rolled back its transaction"));
    }
    boolean empty = foundEmpty;
    emptyTakes = 0;
    foundEmpty = false;
    return empty;
  }

  /** Returns all events that are not committed, so that the agent can try again or try another sink. */
  synchronized void fail(Throwable error) {
    if (isIdle()) {
      plugin.link.send(plugin.message(Op.THREW).error(error));
    } else {
      returnAll(plugin.message(Op.RETURNED).error(error));
    }
    emptyTakes = 0;
  }

  private void returnIfRecalled() {
    if (recalled && taken == 0 && !queue.isEmpty()) {
      returnAll(plugin.message(Op.RETURNED));
    }
  }

  private void returnAll(Outgoing why) {
    queue.clear();
    taken = 0;
    returnedBelow = nextNumber;
    returned = true;
    rolledBack = asked = false;
    plugin.link.send(why);
  }

  private boolean available() {
    return !queue.isEmpty() && !recalled;
  }

  /** While events are pending, the agent sends more only if it is asked. */
  private void askForMore() {
    if (taken > 0 && queue.isEmpty() && !asked && !recalled) {
      asked = true;
      plugin.link.send(plugin.message(Op.STARVED));
    }
  }

  private static long deadline(long millis) {
    return System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
  }

  private static long nanosUntil(long deadline) {
    return deadline - System.nanoTime();
  }
}
