package faults;

import java.util.Collections;
import java.util.List;
import org.apache.flume.Channel;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.channel.AbstractChannelSelector;

/** Chooses every channel. */
public final class AllSelector extends AbstractChannelSelector {
  private Fault fault;

  @Override
  public void configure(Context context) {
    fault = new Fault(context);
  }

  @Override
  public List<Channel> getRequiredChannels(Event event) {
    fault.work();
    return getAllChannels();
  }

  @Override
  public List<Channel> getOptionalChannels(Event event) {
    return Collections.emptyList();
  }
}
