import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;

/** For catalog_listing.py: prints the seconds that getColumns takes, and the columns, for each table named. */
public class ColumnListing {
    public static void main(String[] arguments) throws Exception {
        try (Connection connection = DriverManager.getConnection(arguments[0])) {
            for (int at = 1; at < arguments.length; at++) {
                long start = System.nanoTime();
                ResultSet columns = connection.getMetaData().getColumns(null, "public", arguments[at], "%");
                int count = 0;
                while (columns.next()) {
                    count++;
                }
                System.out.println((System.nanoTime() - start) / 1e9 + " " + count);
            }
        }
    }
}
