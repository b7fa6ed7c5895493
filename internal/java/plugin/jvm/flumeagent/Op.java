package flumeagent;

/** What a message is. frame.go has the same list, and says what each holds. */
enum Op {
  HELLO, REPLY, FAILURE, COUNTERS, EXIT, CHECK, OPEN, START, STOP, WORK, STUCK, THREW,
  PUT, EVENTS, RECALL, COMMITTED, STARVED, RETURNED
}
