package flumeagent;

/** A Runnable that may throw. */
interface Task {
  void run() throws Exception;
}
