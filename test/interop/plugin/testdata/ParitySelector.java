package plugins;

import java.util.List;
import java.util.TreeSet;
import org.apache.flume.Channel;
import org.apache.flume.Context;
import org.apache.flume.Event;
import org.apache.flume.channel.AbstractChannelSelector;

/** Requires the channel "even" or "odd", by the header "n". Every event also goes to the optional channels. */
public final class ParitySelector extends AbstractChannelSelector {
  private final Trace trace = new Trace("selector");
  private List<Channel> even;
  private List<Channel> odd;
  private List<Channel> optional;

  @Override
  public void setChannels(List<Channel> channels) {
    super.setChannels(channels);
    trace.call("setChannels " + new TreeSet<>(getChannelNameMap().keySet()));
  }

  @Override
  public void configure(Context context) {
    trace.call("configure", context);
    even = getChannelListFromNames("even", getChannelNameMap());
    odd = getChannelListFromNames("odd", getChannelNameMap());
    optional = getChannelListFromNames(context.getString("optional"), getChannelNameMap());
  }

  @Override
  public List<Channel> getRequiredChannels(Event event) {
    trace.call("getRequiredChannels " + Events.body(event));
    return Integer.parseInt(event.getHeaders().get("n")) % 2 == 0 ? even : odd;
  }

  @Override
  public List<Channel> getOptionalChannels(Event event) {
    trace.call("getOptionalChannels " + Events.body(event));
    return optional;
  }
}
