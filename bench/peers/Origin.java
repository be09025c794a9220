import com.zaxxer.hikari.HikariDataSource;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.catalina.Context;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

/**
 * A conventional Tomcat site with 50 threads and 20 database connections. Arguments: PORT JDBC_URL.
 *
 * <p>/page starts a session. /slow?ms= and /locked?ms= (one lock for all) keep working after the
 * client has gone. /optimistic, /procedure and /redis take ?person=&amp;item= and answer 201, 409 or 503.
 */
public class Origin extends HttpServlet {
    private static final int CREDIT_CAP = 18;
    private static final int OPTIMISTIC_TRIES = 10;

    private final HikariDataSource pool = new HikariDataSource();
    private final ThreadLocal<Socket> redis = new ThreadLocal<>();
    private final Object component = new Object();
    private final AtomicInteger started = new AtomicInteger();
    private final AtomicInteger running = new AtomicInteger();
    private final AtomicInteger peak = new AtomicInteger();

    Origin(String jdbcUrl) {
        pool.setJdbcUrl(jdbcUrl);
        pool.setMaximumPoolSize(20);
    }

    public static void main(String[] args) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(Files.createTempDirectory("origin").toString());
        tomcat.setPort(Integer.parseInt(args[0]));
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.getConnector().setProperty("maxThreads", "50");
        tomcat.getConnector().setProperty("maxKeepAliveRequests", "-1");
        Connector spare = new Connector(); // So that /stats answers while all 50 threads are stuck.
        spare.setPort(Integer.parseInt(args[0]) + 1);
        spare.setProperty("address", "127.0.0.1");
        tomcat.getService().addConnector(spare);
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "origin", new Origin(args[1]));
        context.addServletMappingDecoded("/", "origin");
        tomcat.start();
        tomcat.getServer().await();
    }

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException {
        try {
            response.getWriter().println(switch (request.getServletPath()) {
                case "/page" -> "session " + request.getSession().getId();
                case "/stats" -> "started=" + started + " running=" + running + " peak=" + peak;
                case "/locked" -> work(component, number(request, "ms"));
                case "/slow" -> work(new Object(), number(request, "ms"));
                case "/optimistic", "/procedure", "/redis" -> claim(request, response);
                default -> {
                    response.setStatus(404);
                    yield "not found";
                }
            });
        } catch (SQLException | InterruptedException error) {
            response.setStatus(500);
            response.getWriter().println(error);
        }
    }

    /** Holds a request thread, and the lock, whether or not the client is still there. */
    private String work(Object lock, long millis) throws InterruptedException {
        int run = started.incrementAndGet();
        peak.accumulateAndGet(running.incrementAndGet(), Math::max);
        try {
            synchronized (lock) {
                Thread.sleep(millis);
            }
            return "run " + run;
        } finally {
            running.decrementAndGet();
        }
    }

    private String claim(HttpServletRequest request, HttpServletResponse response)
            throws SQLException, InterruptedException, IOException {
        long person = number(request, "person");
        long item = number(request, "item");
        int status = switch (request.getServletPath()) {
            case "/optimistic" -> withRetries(person, item);
            case "/redis" -> byScript(person, item);
            default -> byProcedure(person, item);
        };
        response.setStatus(status);
        return "{\"person\":" + person + ",\"item\":" + item + "}";
    }

    private int withRetries(long person, long item) throws SQLException, InterruptedException {
        int status = attempt(person, item);
        for (int tries = 1; status == 503 && tries < OPTIMISTIC_TRIES; tries++) {
            Thread.sleep(ThreadLocalRandom.current().nextInt(Math.min(500, 2 << tries)));
            status = attempt(person, item);
        }
        return status;
    }

    /** 201 granted, 409 refused, 503 lost the race for the item's version. */
    private int attempt(long person, long item) throws SQLException {
        try (Connection db = pool.getConnection()) {
            if (query(db, "SELECT coalesce(sum(credits), 0) FROM claims WHERE person = ?", person) + 3 > CREDIT_CAP) {
                return 409;
            }
            db.setAutoCommit(false);
            long version = query(db, "SELECT version FROM items WHERE id = ? AND taken < capacity", item);
            if (version < 0 || query(db, "INSERT INTO claims VALUES (?, ?, 3) ON CONFLICT DO NOTHING RETURNING 1", person, item) < 0) {
                return 409;
            }
            if (query(db, "UPDATE items SET taken = taken + 1, version = version + 1 WHERE id = ? AND version = ? RETURNING 1", item, version) < 0) {
                return 503;
            }
            db.commit();
            return 201;
        }
    }

    private int byProcedure(long person, long item) throws SQLException {
        try (Connection db = pool.getConnection()) {
            return query(db, "SELECT claim(?, ?::int)::int", person, item) == 1 ? 201 : 409;
        }
    }

    /** One inline command on a connection of the thread's own: no client library does less work. */
    private int byScript(long person, long item) throws IOException {
        if (redis.get() == null) {
            redis.set(new Socket("127.0.0.1", 16379));
        }
        String command = "FCALL claim 2 item:" + item + " person:" + person + "\r\n";
        redis.get().getOutputStream().write(command.getBytes());
        byte[] reply = new byte[256];
        redis.get().getInputStream().read(reply);
        return reply[0] != ':' ? 500 : reply[1] == '1' ? 201 : 409;
    }

    /** The first column of the first row, or -1 where there is no row. */
    private static long query(Connection db, String sql, long... values) throws SQLException {
        try (PreparedStatement statement = db.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) {
                statement.setLong(i + 1, values[i]);
            }
            try (ResultSet rows = statement.executeQuery()) {
                return rows.next() ? rows.getLong(1) : -1;
            }
        }
    }

    private static long number(HttpServletRequest request, String name) {
        return Long.parseLong(request.getParameter(name));
    }
}
