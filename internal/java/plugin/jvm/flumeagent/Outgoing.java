package flumeagent;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;

/** A message to the agent, as it is built. */
final class Outgoing {
  private static final int HEADER = 16;
  /** The same as maxPayload in frame.go. */
  private static final int MAX_PAYLOAD = 256 << 20;
  private static final int MAX_ERROR_TEXT = 16 << 10;

  private ByteBuffer frame = ByteBuffer.allocate(64);

  Outgoing(Op op, int plugin) {
    frame.putInt(0).putInt(op.ordinal()).putInt(plugin).putInt(0);
  }

  Outgoing ofCall(int call) {
    frame.putInt(HEADER - Integer.BYTES, call);
    return this;
  }

  /** Makes room for that many more bytes. */
  ByteBuffer reserve(long bytes) {
    if (bytes > frame.remaining()) {
      long size = frame.position() + bytes;
      if (size > HEADER + MAX_PAYLOAD) {
        throw new IllegalArgumentException("a plugin may hand over at most " + (MAX_PAYLOAD >> 20) + " MiB at once");
      }
      int capacity = (int) Math.min(Math.max(size, 2L * frame.capacity()), HEADER + MAX_PAYLOAD);
      frame = ByteBuffer.allocate(capacity).put(frame.array(), 0, frame.position());
    }
    return frame;
  }

  Outgoing number(int number) {
    reserve(Integer.BYTES).putInt(number);
    return this;
  }

  Outgoing longNumber(long number) {
    reserve(Long.BYTES).putLong(number);
    return this;
  }

  Outgoing flag(boolean flag) {
    return number(flag ? 1 : 0);
  }

  Outgoing bytes(byte[] bytes) {
    reserve(Integer.BYTES + (long) bytes.length).putInt(bytes.length).put(bytes);
    return this;
  }

  Outgoing text(String text) {
    return bytes(text.getBytes(UTF_8));
  }

  /** Adds what a plugin threw, as Exception in exception.go reads it. */
  Outgoing error(Throwable error) {
    return error(error, true);
  }

  Outgoing error(Throwable error, boolean withStack) {
    Exit.haltIfFatal(error);
    Throwable root = error;
    boolean network = false;
    int depth = 0;
    for (Throwable cause = error; cause != null && depth++ < Exit.MAX_CAUSES; cause = cause.getCause()) {
      root = cause;
      network |= cause instanceof SocketException || cause instanceof SocketTimeoutException || cause instanceof UnknownHostException;
    }
    String message = error instanceof Refusal ? error.getMessage() : error.toString();
    if (root != error && !message.contains(root.toString())) {
      message += "; caused by " + root;
    }
    StringWriter stack = new StringWriter();
    if (withStack && !(error instanceof Refusal)) {
      error.printStackTrace(new PrintWriter(stack));
    }
    return text(error.getClass().getName()).text(shorten(message)).text(shorten(stack.toString())).flag(network);
  }

  private static String shorten(String text) {
    return text.length() <= MAX_ERROR_TEXT ? text : text.substring(0, MAX_ERROR_TEXT) + "...";
  }

  void writeTo(OutputStream out) throws IOException {
    frame.putInt(0, frame.position() - HEADER);
    out.write(frame.array(), 0, frame.position());
  }
}
