/* Uses pgjdbc as applications do, and prints all that it sees, in sections that start with "== name".
 * Arguments: the URL, the password, the server's certificate, and a query that does not end. */

import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.*;
import org.postgresql.PGConnection;
import org.postgresql.PGResultSetMetaData;
import org.postgresql.util.PGInterval;
import org.postgresql.util.PGobject;

public class Transcript {
    /* The driver names a statement at its fifth run, and asks for binary results from the sixth. */
    static final int RUNS_PAST_BINARY_THRESHOLD = 7;

    interface Steps {
        void run(Connection connection) throws Exception;
    }

    interface Listing {
        ResultSet of(DatabaseMetaData metadata, String schema, String table) throws SQLException;
    }

    interface Action {
        void run() throws Exception;
    }

    final String url;
    final String password;

    Transcript(String url, String password) {
        this.url = url;
        this.password = password;
    }

    public static void main(String[] arguments) {
        Transcript transcript = new Transcript(arguments[0], arguments[1]);
        transcript.listings();
        transcript.section("properties", Transcript::properties);
        transcript.section("result metadata", Transcript::resultMetadata);
        transcript.section("results of every type", Transcript::resultsOfEveryType);
        transcript.section("parameters of every type", Transcript::parametersOfEveryType);
        transcript.section("fetch size", Transcript::fetchSize);
        transcript.section("max rows", Transcript::maxRows);
        transcript.section("batches", Transcript::batches);
        transcript.section("rewritten batches", "&reWriteBatchedInserts=true", Transcript::batches);
        transcript.section("transactions", Transcript::transactions);
        transcript.section("autosave", "&autosave=always", Transcript::autosave);
        transcript.section("query timeout", connection -> queryTimeout(connection, arguments[3]));
        transcript.section("copy", Transcript::copy);
        transcript.section("escapes", Transcript::escapes);
        transcript.section("calls", Transcript::calls);
        transcript.section("join across catalogs", Transcript::joinAcrossCatalogs);
        transcript.section("binary at once", "&prepareThreshold=-1", Transcript::resultsOfEveryType);
        transcript.section("simple protocol", "&preferQueryMode=simple", Transcript::resultsOfEveryType);
        transcript.section("tls", "&sslmode=verify-full&sslrootcert=" + arguments[2], Transcript::maxRows);
    }

    void section(String name, Steps steps) {
        section(name, "", steps);
    }

    void section(String name, String options, Steps steps) {
        System.out.println("== " + name);
        try (Connection connection = DriverManager.getConnection(url + options, "admin", password)) {
            steps.run(connection);
        } catch (Exception exception) {
            System.out.println("FAILED " + exception);
        }
    }

    void listings() {
        section("getCatalogs", connection -> print(connection.getMetaData().getCatalogs()));
        section("getSchemas", connection -> print(connection.getMetaData().getSchemas()));
        section("getTableTypes", connection -> print(connection.getMetaData().getTableTypes()));
        section("getTypeInfo", connection -> print(connection.getMetaData().getTypeInfo()));
        section("getClientInfoProperties", connection -> print(connection.getMetaData().getClientInfoProperties()));

        perSchema("getTables", (metadata, schema, all) -> metadata.getTables(null, schema, all, null));
        perSchema("getColumns", (metadata, schema, all) -> metadata.getColumns(null, schema, all, all));
        perSchema("getTablePrivileges", (metadata, schema, all) -> metadata.getTablePrivileges(null, schema, all));
        perSchema("getFunctions", (metadata, schema, all) -> metadata.getFunctions(null, schema, all));
        perSchema("getFunctionColumns",
                  (metadata, schema, all) -> metadata.getFunctionColumns(null, schema, all, all));
        perSchema("getProcedures", (metadata, schema, all) -> metadata.getProcedures(null, schema, all));
        perSchema("getProcedureColumns",
                  (metadata, schema, all) -> metadata.getProcedureColumns(null, schema, all, all));
        perSchema("getUDTs",
                  (metadata, schema, all) -> metadata.getUDTs(null, schema, all, new int[] {Types.DISTINCT}));

        perTable("getPrimaryKeys", (metadata, schema, table) -> metadata.getPrimaryKeys(null, schema, table));
        perTable("getImportedKeys", (metadata, schema, table) -> metadata.getImportedKeys(null, schema, table));
        perTable("getExportedKeys", (metadata, schema, table) -> metadata.getExportedKeys(null, schema, table));
        perTable("getCrossReference",
                 (metadata, schema, table) -> metadata.getCrossReference(null, null, "Invoices", null, schema, table));
        perTable("getIndexInfo", (metadata, schema, table) -> metadata.getIndexInfo(null, schema, table, false, true));
        perTable("getColumnPrivileges",
                 (metadata, schema, table) -> metadata.getColumnPrivileges(null, schema, table, "%i%"));
        perTable("getBestRowIdentifier",
                 (metadata, schema, table) -> metadata.getBestRowIdentifier(null, schema, table, 0, true));
        perTable("getVersionColumns", (metadata, schema, table) -> metadata.getVersionColumns(null, schema, table));
    }

    void perSchema(String name, Listing listing) {
        section(name, connection -> {
            for (String schemaPattern : List.of("%public", "%Sales")) {
                print(listing.of(connection.getMetaData(), schemaPattern, "%"));
            }
        });
    }

    void perTable(String name, Listing listing) {
        section(name, connection -> {
            DatabaseMetaData metadata = connection.getMetaData();
            ResultSet tables = metadata.getTables(null, null, "%", new String[] {"TABLE", "VIEW"});
            while (tables.next()) {
                print(listing.of(metadata, tables.getString("TABLE_SCHEM"), tables.getString("TABLE_NAME")));
            }
        });
    }

    static void properties(Connection connection) throws SQLException {
        DatabaseMetaData metadata = connection.getMetaData();
        line(metadata.getDatabaseProductName(), metadata.getDatabaseMajorVersion(), metadata.getUserName(),
             metadata.getMaxColumnNameLength(), metadata.getMaxColumnsInIndex(),
             metadata.getDefaultTransactionIsolation(), metadata.getSQLKeywords());
        line(connection.getCatalog(), connection.getSchema(), connection.isValid(30), connection.isReadOnly());
        connection.setClientInfo("ApplicationName", "transcript");
        connection.setSchema(connection.getCatalog().equals("main") ? "shop.public" : "main.public");
        line(connection.getClientInfo("ApplicationName"), connection.getSchema());
        query(connection, "SELECT * FROM every_type WHERE id = 1");
    }

    static void resultMetadata(Connection connection) throws SQLException {
        String sql = "SELECT *, id AS renamed, id + ? AS computed FROM every_type WHERE words = ? AND day < ?";
        PreparedStatement statement = connection.prepareStatement(sql);
        ResultSetMetaData columns = statement.getMetaData();
        PGResultSetMetaData origins = (PGResultSetMetaData) columns;
        for (int at = 1; at <= columns.getColumnCount(); at++) {
            line(columns.getColumnLabel(at), columns.getColumnType(at), columns.getColumnTypeName(at),
                 columns.getColumnClassName(at), columns.getPrecision(at), columns.getScale(at),
                 columns.getColumnDisplaySize(at), columns.isNullable(at), columns.isAutoIncrement(at),
                 origins.getBaseSchemaName(at), origins.getBaseTableName(at), origins.getBaseColumnName(at));
        }
        ParameterMetaData parameters = statement.getParameterMetaData();
        for (int at = 1; at <= parameters.getParameterCount(); at++) {
            line(parameters.getParameterTypeName(at));
        }
    }

    static void resultsOfEveryType(Connection connection) throws SQLException {
        PreparedStatement statement = connection.prepareStatement("SELECT * FROM every_type WHERE id > ? ORDER BY id");
        for (int run = 0; run < RUNS_PAST_BINARY_THRESHOLD; run++) {
            statement.setInt(1, 0);
            print(statement.executeQuery());
        }
    }

    static void parametersOfEveryType(Connection connection) throws SQLException {
        Map<String, Object> values = new LinkedHashMap<>();
        values.put("?", true);
        values.put("? + 1::int2", (short) -7);
        values.put("? + 1", 123456);
        values.put("? - 1", Long.MAX_VALUE);
        values.put("? * 2", 1.25f);
        values.put("? / 3", 0.1);
        values.put("? * 1.0", new BigDecimal("-12345678901234567890.01230"));
        values.put("upper(?)", "naïve 日本 🙂");
        values.put("? || '\\x01'::bytea", new byte[] {0, -1});
        values.put("?::date + 1", java.sql.Date.valueOf("2020-02-28"));
        values.put("?::time", Time.valueOf("13:14:15"));
        values.put("?::timestamp", Timestamp.valueOf("2020-02-28 13:14:15.123456"));
        values.put("? - 1 + 0", LocalDate.of(2020, 3, 1));
        values.put("? + interval '1 hour'", LocalTime.of(23, 30));
        values.put("? + interval '1 month'", LocalDateTime.of(2020, 1, 31, 1, 2));
        values.put("? + interval '1 day'", OffsetDateTime.parse("2024-03-30T12:00+01:00"));
        values.put("- ?", new PGInterval(1, 2, 3, 4, 5, 6.5));
        values.put("?::timetz", OffsetTime.parse("23:30-03:00"));
        values.put("host(?)", typed("inet", "10.0.0.1/8"));
        values.put("?::uuid", new UUID(1, 2));
        values.put("? -> 'a'", typed("json", "{\"a\":  [1]}"));
        values.put("? - 'a'", typed("jsonb", "{\"a\": 1, \"b\": 2}"));
        values.put("? || 4", new int[] {1, 2, 3});
        values.put("? || 4::int8", new long[] {Long.MIN_VALUE});
        values.put("?::float8[]", new double[][] {{0.5}, {-2}});
        values.put("?::text[]", new String[] {"a b", null, "\""});
        values.put("?::numeric[]", connection.createArrayOf("numeric", new Object[] {BigDecimal.TEN}));
        values.put("?::integer", null);
        for (Map.Entry<String, Object> entry : values.entrySet()) {
            PreparedStatement statement = connection.prepareStatement("SELECT " + entry.getKey());
            for (int run = 0; run < RUNS_PAST_BINARY_THRESHOLD; run++) {
                statement.setObject(1, entry.getValue());
                print(statement.executeQuery());
            }
        }
    }

    static PGobject typed(String type, String text) throws SQLException {
        PGobject object = new PGobject();
        object.setType(type);
        object.setValue(text);
        return object;
    }

    /* Two portals take turns, with other statements in between. */
    static void fetchSize(Connection connection) throws SQLException {
        connection.setAutoCommit(false);
        ResultSet rising = inPortions(connection, "SELECT n FROM numbers ORDER BY n", 100);
        ResultSet falling = inPortions(connection, "SELECT spelled FROM numbers ORDER BY n DESC", 333);
        while (rising.next() && falling.next()) {
            if (rising.getRow() % 1000 == 0) {
                line(rising.getInt(1), falling.getString(1), rising.isLast());
                query(connection, "SELECT count(*) FROM orders");
            }
        }
        ResultSet abandoned = inPortions(connection, "SELECT n FROM numbers ORDER BY n", 1);
        abandoned.next();
        connection.commit();
        line(sqlstateOf(abandoned::next));
    }

    static ResultSet inPortions(Connection connection, String sql, int rows) throws SQLException {
        Statement statement = connection.createStatement();
        statement.setFetchSize(rows);
        return statement.executeQuery(sql);
    }

    static void maxRows(Connection connection) throws SQLException {
        Statement statement = connection.createStatement();
        statement.setMaxRows(3);
        print(statement.executeQuery("SELECT * FROM numbers ORDER BY n"));
        connection.setAutoCommit(false);
        print(statement.executeQuery("SELECT * FROM numbers ORDER BY n DESC"));
        print(statement.executeQuery("SELECT count(*) FROM numbers"));
    }

    static void batches(Connection connection) throws SQLException {
        Statement statement = connection.createStatement();
        statement.execute("CREATE TEMPORARY TABLE loaded (id integer NOT NULL, price numeric(6, 2), day date)");
        PreparedStatement insert = connection.prepareStatement("INSERT INTO loaded VALUES (?, ?, ?)");
        for (int id = 0; id < 300; id++) {
            insert.setInt(1, id);
            insert.setBigDecimal(2, BigDecimal.valueOf(id, 3));
            insert.setDate(3, java.sql.Date.valueOf(LocalDate.ofEpochDay(id)));
            insert.addBatch();
        }
        line((Object) insert.executeBatch());

        statement.addBatch("UPDATE loaded SET price = price + 1 WHERE id % 2 = 0");
        statement.addBatch("DELETE FROM loaded WHERE id >= 200");
        line((Object) statement.executeBatch());

        statement.addBatch("DELETE FROM loaded");
        statement.addBatch("INSERT INTO loaded (id) VALUES (NULL)");
        line(sqlstateOf(statement::executeBatch));
        query(connection, "SELECT count(*), sum(price), max(day) FROM loaded");

        statement.executeUpdate("INSERT INTO loaded VALUES (-1, 1.005)", Statement.RETURN_GENERATED_KEYS);
        print(statement.getGeneratedKeys());
    }

    static void transactions(Connection connection) throws SQLException {
        connection.setAutoCommit(false);
        for (int level : List.of(Connection.TRANSACTION_READ_UNCOMMITTED, Connection.TRANSACTION_SERIALIZABLE,
                                 Connection.TRANSACTION_REPEATABLE_READ)) {
            connection.setTransactionIsolation(level);
            line(connection.getTransactionIsolation());
            connection.commit();
        }
        Statement statement = connection.createStatement();
        statement.execute("CREATE TEMPORARY TABLE kept AS SELECT 1 AS n");
        Savepoint savepoint = connection.setSavepoint();
        statement.execute("INSERT INTO kept VALUES (2)");
        line(sqlstateOf(() -> statement.execute("SELECT 1 / 0")), sqlstateOf(() -> statement.execute("SELECT 1")));
        connection.rollback(savepoint);
        connection.commit();
        connection.setReadOnly(true);
        query(connection, "SELECT n, current_setting('transaction_read_only') FROM kept");
        line(sqlstateOf(() -> statement.execute("CREATE TEMPORARY TABLE refused (n integer)")));
    }

    static void autosave(Connection connection) throws SQLException {
        connection.setAutoCommit(false);
        line(sqlstateOf(() -> query(connection, "SELECT missing FROM numbers")));
        query(connection, "SELECT count(*) FROM numbers");
        connection.commit();
    }

    static void queryTimeout(Connection connection, String endless) throws SQLException {
        Statement statement = connection.createStatement();
        statement.setQueryTimeout(1);
        line(sqlstateOf(() -> statement.execute(endless)));
        query(connection, "SELECT count(*) FROM numbers");
    }

    static void copy(Connection connection) throws Exception {
        var copier = connection.unwrap(PGConnection.class).getCopyAPI();
        StringWriter rows = new StringWriter();
        line(copier.copyOut("COPY every_type TO STDOUT (FORMAT csv)", rows), rows);
        connection.createStatement().execute("CREATE TEMPORARY TABLE copied AS TABLE every_type WITH NO DATA");
        line(copier.copyIn("COPY copied FROM STDIN (FORMAT csv)", new StringReader(rows.toString())));
        line(sqlstateOf(() -> copier.copyIn("COPY copied (id) FROM STDIN", new StringReader("4\nfive\n"))));
        copier.copyIn("COPY copied FROM STDIN").cancelCopy();
        query(connection, "SELECT * FROM copied ORDER BY id");
    }

    static void escapes(Connection connection) throws SQLException {
        query(connection, """
            SELECT {fn ucase(words)}, {fn locate('ve', words)}, {fn dayname(day)}, {fn week(day)},
                   {fn timestampadd(SQL_TSI_DAY, 2, moment)}, {fn truncate(price, 1)}, {fn database()}
            FROM every_type WHERE day = {d '2024-02-29'}""");
    }

    static void calls(Connection connection) throws SQLException {
        String schema = '"' + schemaOf(connection, "Page Views") + '"';
        CallableStatement call = connection.prepareCall("{? = call " + schema + ".net(?)}");
        call.registerOutParameter(1, Types.NUMERIC);
        call.setBigDecimal(2, BigDecimal.TEN);
        call.execute();
        line(call.getBigDecimal(1));

        CallableStatement builtIn = connection.prepareCall("{? = call upper(?)}");
        builtIn.registerOutParameter(1, Types.VARCHAR);
        for (int run = 0; run < RUNS_PAST_BINARY_THRESHOLD; run++) {
            builtIn.setString(2, "run " + run);
            builtIn.execute();
            line(builtIn.getString(1));
        }

        CallableStatement table = connection.prepareCall("{call " + schema + ".numbers_below(?, ?, ?)}");
        table.setInt(1, 2);
        table.registerOutParameter(2, Types.INTEGER);
        table.registerOutParameter(3, Types.VARCHAR);
        table.execute();
        line(table.getInt(2), table.getString(3));
    }

    static void joinAcrossCatalogs(Connection connection) throws SQLException {
        query(connection, """
            SELECT name, sum("Seconds") FROM "%s"."customers" JOIN "%s"."Page Views" ON id = "Customer"
            GROUP BY 1 ORDER BY 1""".formatted(schemaOf(connection, "customers"), schemaOf(connection, "Page Views")));
    }

    static String schemaOf(Connection connection, String table) throws SQLException {
        ResultSet tables = connection.getMetaData().getTables(null, null, table, null);
        tables.next();
        return tables.getString("TABLE_SCHEM");
    }

    static String sqlstateOf(Action action) {
        try {
            action.run();
            return "FAILED to fail";
        } catch (Exception exception) {
            return exception instanceof SQLException known ? known.getSQLState() : "FAILED " + exception;
        }
    }

    static void query(Connection connection, String sql) throws SQLException {
        print(connection.createStatement().executeQuery(sql));
    }

    /* A line for each row, of label=value, and then their number. */
    static void print(ResultSet rows) throws SQLException {
        ResultSetMetaData columns = rows.getMetaData();
        int count = 0;
        for (; rows.next(); count++) {
            StringJoiner cells = new StringJoiner("\t");
            for (int at = 1; at <= columns.getColumnCount(); at++) {
                cells.add(columns.getColumnLabel(at) + "=" + text(rows.getObject(at)));
            }
            System.out.println(cells);
        }
        System.out.println(count + " rows");
    }

    static void line(Object... values) {
        System.out.println(Arrays.deepToString(values));
    }

    static String text(Object value) throws SQLException {
        return Arrays.deepToString(new Object[] {value instanceof Array array ? array.getArray() : value});
    }
}
