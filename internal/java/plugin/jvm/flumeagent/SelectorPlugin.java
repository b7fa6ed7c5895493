package flumeagent;

import java.util.BitSet;
import java.util.List;
import org.apache.flume.Channel;
import org.apache.flume.ChannelSelector;
import org.apache.flume.Context;
import org.apache.flume.Event;

/** A ChannelSelector. */
final class SelectorPlugin extends Plugin {
  private volatile ChannelSelector selector;

  SelectorPlugin(Definition definition, Link link) {
    super(definition, link);
  }

  @Override
  void configure(Context context) throws Exception {
    selector = create(ChannelSelector.class);
    selector.setName(definition.name);
    selector.setChannels(NamedChannel.listOf(definition.channels));
    selector.configure(context);
  }

  /** Replies with pairs of an event and a route: the index of a channel, twice, plus 1 if it is optional. */
  @Override
  void work(Incoming request, Outgoing reply) throws Exception {
    List<Event> events = Events.read(request);
    BitSet chosen = new BitSet();
    call("getRequiredChannels()", () -> {
      for (int i = 0; i < events.size(); i++) {
        chosen.clear();
        choose(reply, i, selector.getRequiredChannels(events.get(i)), 0, chosen);
        choose(reply, i, selector.getOptionalChannels(events.get(i)), 1, chosen);
      }
    });
  }

  private void choose(Outgoing reply, int event, List<Channel> channels, int optional, BitSet chosen) {
    if (channels == null) {
      throw new Refusal("it returned null in place of a list of channels");
    }
    for (Channel channel : channels) {
      int index = channel == null ? -1 : definition.channels.indexOf(channel.getName());
      if (index < 0) {
        throw new Refusal("it chose " + channel + ", which is not one of the source's channels");
      }
      if (!chosen.get(index)) {
        chosen.set(index);
        reply.number(event).number(2 * index + optional);
      }
    }
  }
}
