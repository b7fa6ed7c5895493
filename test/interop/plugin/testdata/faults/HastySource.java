package faults;

import org.apache.flume.ChannelException;
import org.apache.flume.Context;
import org.apache.flume.EventDrivenSource;
import org.apache.flume.conf.Configurable;
import org.apache.flume.event.EventBuilder;
import org.apache.flume.source.AbstractSource;

/** Puts one event from a thread that its stop does not wait for, and notes the outcome. */
public final class HastySource extends AbstractSource implements EventDrivenSource, Configurable {
  private Fault fault;

  @Override
  public void configure(Context context) {
    fault = new Fault(context);
  }

  @Override
  public void start() {
    new Thread(() -> {
      try {
        getChannelProcessor().processEvent(EventBuilder.withBody(new byte[] {'1'}));
        fault.lifecycle("accepted");
      } catch (ChannelException e) {
        fault.lifecycle("refused");
      }
    }).start();
  }

  @Override
  public void stop() {
    fault.lifecycle("stop");
  }
}
