package test.library;

/** A class that other packages use and extend. */
public class Counter {
  public static short step = 3;
  public static Object shared;

  public short value;

  public static short twice(short number) { return (short) (number * 2); }

  public short advance() { return value += (short) (increment() + hidden()); }
  protected short increment() { return step; }
  short hidden() { return 1; }
}
