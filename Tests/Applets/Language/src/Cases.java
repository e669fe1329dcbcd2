package test.language;

/** Computations in plain Java, so that a desktop JVM can supply the expected answers. */
public class Cases {
  public static final byte COUNT = 15;

  private static final byte[] BYTES = {1, -2, 127, -128};
  private static final short[] SHORTS = {300, -300, 32767, -32768};
  private static final int[] INTS = {70000, -70000, 2147483647, -2147483648};
  private static final boolean[] FLAGS = {true, false, false, true};
  private static byte staticByte = -7;
  private static short staticShort = 1234;
  private static int staticInt = 0x12345678;
  private static Shape kept;

  interface Sized { short size(); }
  interface Scaled extends Sized { int scale(int by); }

  abstract static class Shape implements Sized {
    byte tag;
    short side;
    int area;
    Shape next;

    Shape(short side) { this.side = side; }
    short corners() { return 0; }
    public short size() { return (short) (side + corners() + secret()); }
    private short secret() { return 100; }

    void fill(int value) { tag = (byte) value; area = value; next = this; }
    int sum() { return tag + area + next.side; }
  }

  static class Square extends Shape implements Scaled {
    int extra = 5;

    Square(short side) { super(side); }
    short corners() { return 4; }
    public int scale(int by) { return side * by + extra; }
  }

  static class Cube extends Square {
    Cube(short side) { super(side); }
    short corners() { return (short) (super.corners() * 2); }
    public short size() { return (short) (super.size() * 3); }
  }

  static class Custom extends RuntimeException {
    short code;
  }

  public static int run(byte which, int a, int b) {
    short s = (short) a, t = (short) b;
    try {
      switch (which) {
        case 0: return mix(mix(mix(a + b, a - b), a * b), -a);
        case 1: return mix(a / b, a % b);
        case 2: return mix(mix(mix(a << b, a >> b), mix(a >>> b, a & b)), mix(a | b, a ^ b));
        case 3: return mix(mix((short) (s + t), (short) (s - t)), mix((short) (s * t), (short) -s));
        case 4: return mix((short) (s / t), (short) (s % t));
        case 5: return mix(mix((short) (s << t), (short) (s >> t)), (short) (s >>> t));
        case 6: return mix(mix((short) (s & t), (short) (s | t)), mix((short) (s ^ t), mix((byte) s, (byte) a)));
        case 7: return mix(compareShorts(s, t), compareInts(a, b));
        case 8: return mix(switchShort(s), switchInt(a));
        case 9: return arrays(a, t);
        case 10: return statics(a, t);
        case 11: return objects(a, t);
        case 12: return casts(s);
        case 13: return exceptions(s, t);
        default: return loops(a, t);
      }
    } catch (ArithmeticException e) {
      return -1;
    }
  }

  private static int mix(int x, int y) { return x * 31 + y; }

  private static short compareShorts(short s, short t) {
    short bits = 0;
    if (s == t) bits |= 1;
    if (s != t) bits |= 2;
    if (s < t) bits |= 4;
    if (s <= t) bits |= 8;
    if (s > t) bits |= 16;
    if (s >= t) bits |= 32;
    if (s == 0) bits |= 64;
    if (s != 0) bits |= 128;
    if (s < 0) bits |= 256;
    if (s <= 0) bits |= 512;
    if (s > 0) bits |= 1024;
    if (s >= 0) bits |= 2048;
    return bits;
  }

  private static int compareInts(int a, int b) {
    if (a < b) return -1;
    if (a == b) return 0;
    if (a > 100000) return 2;
    return 3;
  }

  private static short switchShort(short s) {
    switch (s) { case -1: return 10; case 0: return 11; case 1: return 12; case 2: return 13; default: }
    switch (s) { case -32768: return 20; case 7: return 21; case 32767: return 22; default: return 23; }
  }

  private static int switchInt(int a) {
    switch (a) { case 69999: return 4; case 70000: return 5; case 70001: return 1000; default: }
    switch (a) { case -2147483648: return 100; case 7: return 1; case 2147483647: return 100000; default: return 0; }
  }

  private static int arrays(int a, short t) {
    short i = (short) (t & 3);
    byte[] bytes = new byte[4];
    short[] shorts = new short[5];
    int[] ints = new int[6];
    boolean[] flags = new boolean[7];
    bytes[i] = (byte) a;
    shorts[i] = (short) a;
    ints[i] = a;
    flags[i] = !FLAGS[i];
    bytes[i] += BYTES[i];
    shorts[i] += SHORTS[i];
    ints[i] += INTS[i];
    int old = ints[i]++;
    return mix(mix(bytes[i], shorts[i]), mix(ints[i] + old, flags[i] ? ints.length : flags.length));
  }

  private static int statics(int a, short t) {
    staticByte += (byte) a;
    staticShort += t;
    staticInt += a;
    int before = kept == null ? 0 : kept.side;
    kept = new Square(t);
    return mix(mix(staticByte, staticShort), mix(staticInt, before));
  }

  private static int objects(int a, short t) {
    Shape[] shapes = {new Square(t), new Cube(t)};
    int total = 0;
    for (short i = 0; i < shapes.length; i++) {
      Shape shape = shapes[i];
      shape.fill(a);
      shape.tag += 3;
      shape.side -= 2;
      shape.area ^= 0x55555555;
      shape.next = shapes[0];
      Sized sized = shape;
      Scaled scaled = (Scaled) shape;
      total = mix(mix(total, shape.sum()), mix(sized.size() + scaled.size(), scaled.scale(a)));
      if (shape.next == shape) total++;
      if (shape.next != shapes[1] && shape.equals(shapes[1])) total += 1000;
    }
    return total;
  }

  private static short casts(short s) {
    Object[] samples = {null, new Object(), new Square(s), new Cube(s), BYTES, FLAGS, INTS, new Cube[1]};
    Object sample = samples[(short) (s & 7)];
    short bits = 0;
    if (sample instanceof Shape) bits |= 1;
    if (sample instanceof Cube) bits |= 2;
    if (sample instanceof Sized) bits |= 4;
    if (sample instanceof byte[]) bits |= 8;
    if (sample instanceof boolean[]) bits |= 16;
    if (sample instanceof int[]) bits |= 32;
    if (sample instanceof Shape[]) bits |= 64;
    if (sample instanceof Sized[]) bits |= 128;
    if (sample instanceof Custom[]) bits |= 256;
    try {
      if ((Cube) sample != null) bits |= 512;
    } catch (ClassCastException e) {
      bits |= 1024;
    }
    return bits;
  }

  private static short exceptions(short s, short t) {
    short trail = 0;
    try {
      try {
        provoke((short) (s & 7), t);
        trail = 1;
      } catch (IndexOutOfBoundsException e) {
        trail = e instanceof ArrayIndexOutOfBoundsException ? (short) 2 : (short) 3;
      } catch (NullPointerException e) {
        trail = 4;
      } finally {
        trail += 100;
      }
    } catch (Custom e) {
      trail += e.code;
    } catch (NegativeArraySizeException e) {
      trail += 5;
    } catch (ArrayStoreException e) {
      trail += 6;
    }
    return trail;
  }

  private static void provoke(short kind, short t) {
    Shape nothing = null;
    Object[] squares = new Square[1];
    switch (kind) {
      case 0: staticByte = BYTES[t]; break;
      case 1: nothing.corners(); break;
      case 2: squares = new Shape[t < 0 ? t : 0]; break;
      case 3: squares[0] = new Object(); break;
      case 4: squares[0] = new Cube(t); break;
      case 5: nothing.side = t; break;
      default:
        Custom custom = new Custom();
        custom.code = t;
        throw custom;
    }
  }

  private static int loops(int a, short t) {
    int total = a;
    for (int i = 0; i < (t & 15); i++) total += 1000;
    for (short i = 0; i < 2000; i += 300) total = mix(total, i);
    return total + factorial((short) (t & 15));
  }

  private static int factorial(short n) { return n <= 1 ? 1 : n * factorial((short) (n - 1)); }
}
