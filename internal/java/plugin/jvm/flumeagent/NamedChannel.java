package flumeagent;

import java.util.ArrayList;
import java.util.List;
import org.apache.flume.Channel;
import org.apache.flume.ChannelException;
import org.apache.flume.channel.BasicChannelSemantics;
import org.apache.flume.channel.BasicTransactionSemantics;

/** One of a source's channels, as a selector sees it. The real one is in the agent. */
final class NamedChannel extends BasicChannelSemantics {
  static List<Channel> listOf(List<String> names) {
    List<Channel> channels = new ArrayList<>();
    for (String name : names) {
      Channel channel = new NamedChannel();
      channel.setName(name);
      channel.start();
      channels.add(channel);
    }
    return channels;
  }

  @Override
  protected BasicTransactionSemantics createTransaction() {
    throw new ChannelException("under flume-agent, events reach the channel " + getName() + " only through the ChannelProcessor");
  }
}
