package flumeagent;

import java.util.ArrayList;
import java.util.List;
import org.apache.flume.ChannelException;
import org.apache.flume.Event;
import org.apache.flume.channel.BasicChannelSemantics;
import org.apache.flume.channel.BasicTransactionSemantics;

/** The channel that a sink takes from. Flume's base classes give it Flume's rules for transactions. */
final class SinkChannel extends BasicChannelSemantics {
  /** Bounds the memory of a sink that never commits, as transactionCapacity does in Flume. */
  private static final int MAX_TAKEN = 200_000;

  final SinkEvents events;

  SinkChannel(Plugin plugin) {
    events = new SinkEvents(plugin);
  }

  @Override
  protected BasicTransactionSemantics createTransaction() {
    return new Take();
  }

  private final class Take extends BasicTransactionSemantics {
    private final List<SinkEvents.Numbered> taken = new ArrayList<>();

    @Override
    protected Event doTake() throws InterruptedException {
      if (taken.size() == MAX_TAKEN) {
        throw new ChannelException("a transaction may take at most " + MAX_TAKEN + " events");
      }
      SinkEvents.Numbered next = events.take();
      if (next == null) {
        return null;
      }
      taken.add(next);
      return next.event;
    }

    @Override
    protected void doPut(Event event) {
      throw new ChannelException("under flume-agent, a sink cannot put events into its channel");
    }

    @Override
    protected void doCommit() {
      events.commit(taken);
    }

    @Override
    protected void doRollback() {
      events.rollback(taken);
    }
  }
}
