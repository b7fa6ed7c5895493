package flumeagent;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.nio.channels.FileChannel.MapMode;

/** The two pipes to the agent, and the shared memory. The pipes are plain streams, since an interrupt would close NIO's channels. */
final class Link {
  private final DataInputStream in = new DataInputStream(new BufferedInputStream(new FileInputStream("/dev/fd/3")));
  private final OutputStream out = new FileOutputStream("/dev/fd/4");
  private final LongBuffer watermarks;

  Link() throws IOException {
    try (RandomAccessFile shared = new RandomAccessFile("/dev/fd/5", "rw")) {
      watermarks = shared.getChannel().map(MapMode.READ_WRITE, 0, shared.length()).order(ByteOrder.nativeOrder()).asLongBuffer();
    }
  }

  /** Stores a sink's watermark where the agent can read it, as watermark.go describes. */
  void setWatermark(int slot, long value) {
    watermarks.put(slot, value);
  }

  /** Returns the next message, or null once the agent is gone. */
  Incoming read() throws IOException {
    try {
      byte[] payload = new byte[in.readInt()];
      Op op = Op.values()[in.readInt()];
      int plugin = in.readInt();
      int call = in.readInt();
      in.readFully(payload);
      return new Incoming(op, plugin, call, payload);
    } catch (EOFException end) {
      return null;
    }
  }

  /** Returns once the message is in the pipe, where it outlives this JVM. */
  synchronized void send(Outgoing message) {
    try {
      message.writeTo(out);
    } catch (Throwable error) {
      Exit.halt(error);
    }
  }
}
