/** The same as shop.go, but that it first warms up, prints a line and waits for the end of its input. */
public final class Shop {
    private static long sink;

    private static void hash() {
        for (int i = 0; i < 100000; i++) {
            sink = sink * 31 + i;
        }
    }

    private static void storeOrder() {
        for (int i = 0; i < 4; i++) {
            hash();
        }
    }

    private static void auditOrder(int rounds) {
        for (int i = 0; i < rounds; i++) {
            hash();
        }
    }

    private static void serve(int rounds, long milliseconds) {
        for (long end = System.currentTimeMillis() + milliseconds; System.currentTimeMillis() < end;) {
            storeOrder();
            auditOrder(rounds);
        }
    }

    public static void main(String[] args) throws java.io.IOException {
        serve(Integer.parseInt(args[0]), 700);
        System.out.println("ready");
        System.in.readAllBytes();
        serve(Integer.parseInt(args[0]), Long.parseLong(args[1]));
    }
}
