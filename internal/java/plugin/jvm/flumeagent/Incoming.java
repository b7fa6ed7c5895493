package flumeagent;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A message from the agent, and how far it has been read. */
final class Incoming {
  final Op op;
  final int plugin;
  final int call;
  private final ByteBuffer payload;

  Incoming(Op op, int plugin, int call, byte[] payload) {
    this.op = op;
    this.plugin = plugin;
    this.call = call;
    this.payload = ByteBuffer.wrap(payload);
  }

  int number() {
    return payload.getInt();
  }

  long longNumber() {
    return payload.getLong();
  }

  boolean flag() {
    return number() != 0;
  }

  byte[] bytes() {
    byte[] bytes = new byte[number()];
    payload.get(bytes);
    return bytes;
  }

  String text() {
    return new String(bytes(), UTF_8);
  }

  List<String> texts() {
    List<String> texts = new ArrayList<>();
    for (int left = number(); left > 0; left--) {
      texts.add(text());
    }
    return texts;
  }
}
