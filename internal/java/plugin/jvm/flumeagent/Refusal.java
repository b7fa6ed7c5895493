package flumeagent;

/** The host's own complaint about a plugin. Its message is shown as it is. */
final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1;

  Refusal(String message) {
    super(message);
  }
}
