import test.language.Cases;

/**
 * Prints expected.txt: one line for each pair of inputs, with the result of every case. From this folder:
 *
 * <pre>javac -d /tmp/expected src/Cases.java Expected.java && java -cp /tmp/expected Expected >expected.txt</pre>
 */
public class Expected {
  public static void main(String[] arguments) {
    int[] left = {0, 1, 2, 3, 4, 5, 6, 7, -1, 32767, -32768, 70000, Integer.MAX_VALUE, Integer.MIN_VALUE, -19088744};
    for (int a : left) {
      for (int b : new int[] {0, -1, 3, 17, 33, Integer.MIN_VALUE + 30000}) {
        StringBuilder line = new StringBuilder(String.format("%08X %08X", a, b));
        for (byte which = 0; which < Cases.COUNT; which++) line.append(String.format(" %08X", Cases.run(which, a, b)));
        System.out.println(line);
      }
    }
  }
}
