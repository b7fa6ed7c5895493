package flumeagent;

/** The ways in which this JVM ends before the agent asks for that. The agent then starts another. */
final class Exit {
  /** The same as outOfMemory in process.go. */
  private static final int OUT_OF_MEMORY = 113;
  private static final long HOOK_MILLIS = 2000;
  /** Causes can form a circle. */
  static final int MAX_CAUSES = 20;

  private static volatile boolean begun;

  private Exit() {}

  /** Whether shutdown hooks are running, which may have closed what any plugin needs. */
  static boolean begun() {
    return begun;
  }

  /** Says which plugin calls System.exit, and keeps a shutdown hook that hangs from leaving the JVM half alive. */
  static void watch() {
    Thread limit = new Thread(() -> {
      try {
        Thread.sleep(HOOK_MILLIS);
      } catch (InterruptedException early) {
        // Then the time is up now.
      }
      Runtime.getRuntime().halt(1);
    }, "flume-agent-halt");
    Runtime.getRuntime().addShutdownHook(new Thread(() -> {
      begun = true;
      limit.start();
      Thread.getAllStackTraces().forEach((thread, stack) -> blame(stack));
    }, "flume-agent-exit"));
  }

  private static void blame(StackTraceElement[] stack) {
    for (int i = 0; i < stack.length - 1; i++) {
      String caller = stack[i + 1].getClassName();
      boolean exits = stack[i].getClassName().startsWith("java.lang.") && stack[i].getMethodName().equals("exit");
      // A signal ends the JVM through the same method.
      if (exits && !caller.startsWith("java.lang.") && !caller.startsWith("flumeagent.")) {
        System.err.println("System.exit was called by " + stack[i + 1]);
      }
    }
  }

  /** Halts after an error that may have left any plugin in any state. Many plugins wrap whatever they catch. */
  static void haltIfFatal(Throwable error) {
    int depth = 0;
    for (Throwable cause = error; cause != null && depth++ < MAX_CAUSES; cause = cause.getCause()) {
      if (cause instanceof OutOfMemoryError) {
        halt(cause);
      }
    }
    if (error instanceof VirtualMachineError && !(error instanceof StackOverflowError)) {
      halt(error);
    }
  }

  static void halt(Throwable error) {
    try {
      error.printStackTrace();
    } finally {
      Runtime.getRuntime().halt(error instanceof OutOfMemoryError ? OUT_OF_MEMORY : 1);
    }
  }
}
