import com.google.gson.*;
import java.nio.file.*;
import java.sql.*;
import java.util.*;
import org.olap4j.*;
import org.olap4j.metadata.*;

/**
 * Uses a served FoodMart through olap4j's XMLA driver: walks all metadata, then
 * compares the recorded MDX answers. Arguments: URL CASES_FOLDER.
 */
public class Olap4jCheck {
    public static void main(String[] args) throws Exception {
        Class.forName("org.olap4j.driver.xmla.XmlaOlap4jDriver");
        OlapConnection connection = DriverManager.getConnection("jdbc:xmla:Server=" + args[0]).unwrap(OlapConnection.class);
        walk(connection);
        int passed = 0, failed = 0;
        for (Path file : Files.newDirectoryStream(Path.of(args[1]), "*.mdx")) {
            Iterator<String> answers = Files.readAllLines(Path.of(file.toString().replaceAll("mdx$", "jsonl"))).iterator();
            String[] cases = Files.readString(file).split("(?m)^-- case:.*$");
            for (String mdx : Arrays.copyOfRange(cases, 1, cases.length)) {
                JsonObject want = JsonParser.parseString(answers.next()).getAsJsonObject();
                String difference = compare(connection, mdx, want);
                if (difference == null) {
                    passed++;
                } else {
                    failed++;
                    System.out.println("FAIL " + want.get("case").getAsString() + ": " + difference);
                }
            }
        }
        System.out.println("olap4j: " + passed + " passed, " + failed + " failed");
        System.exit(failed == 0 && passed > 0 ? 0 : 1);
    }

    static void walk(OlapConnection connection) throws SQLException {
        for (Cube cube : connection.getOlapSchema().getCubes()) {
            require(!cube.getMeasures().isEmpty(), cube + " has no measures");
            cube.getSets().size();
            for (Hierarchy hierarchy : cube.getHierarchies()) {
                String name = cube.getName() + " " + hierarchy.getUniqueName();
                require(hierarchy.getDefaultMember() != null, name + " has no default member");
                require(!hierarchy.getRootMembers().isEmpty(), name + " has no roots");
                for (Member root : hierarchy.getRootMembers()) {
                    require(root.getChildMembers().size() == root.getChildMemberCount(), name + " miscounts its children");
                    for (Member child : root.getChildMembers()) {
                        require(root.equals(child.getParentMember()), child.getUniqueName() + " has another parent");
                    }
                }
                for (Level level : hierarchy.getLevels()) {
                    require(level.getLevelType() != null && !level.getProperties().isEmpty(), level.getUniqueName() + " is not described");
                }
            }
        }
        OlapDatabaseMetaData metadata = connection.getMetaData();
        for (ResultSet rows : List.of(
                metadata.getCatalogs(), metadata.getSchemas(), metadata.getDatabases(), metadata.getLiterals(),
                metadata.getDatabaseProperties(null, null), metadata.getOlapFunctions(null), metadata.getCubes(null, null, "S%"),
                metadata.getDimensions(null, null, "Sales", null), metadata.getHierarchies(null, null, "Sales", null, null),
                metadata.getLevels(null, null, "Sales", null, null, null), metadata.getMeasures(null, null, "Sales", null, null),
                metadata.getProperties(null, null, "Sales", null, null, null, null, null), metadata.getSets(null, null, null, null),
                metadata.getMembers(null, null, "Sales", null, null, null, "[Store].[USA]", EnumSet.of(Member.TreeOp.CHILDREN)))) {
            require(rows.next(), "no rows with the column " + rows.getMetaData().getColumnName(rows.getMetaData().getColumnCount()));
        }
        metadata.getActions(null, null, "Sales", null);
        require(!metadata.getMdxKeywords().isEmpty() && !metadata.getDatabaseProductVersion().isEmpty(), "no keywords or no version");
    }

    static void require(boolean holds, String otherwise) {
        if (!holds) throw new AssertionError(otherwise);
    }

    /** Returns the first difference from the recorded answer, or null. */
    static String compare(OlapConnection connection, String mdx, JsonObject want) {
        try (OlapStatement statement = connection.createStatement()) {
            CellSet result = statement.executeOlapQuery(mdx);
            if (want.has("error")) return "answered, but should refuse";
            JsonArray axes = new JsonArray();
            for (CellSetAxis axis : result.getAxes()) {
                axes.add(new Gson().toJsonTree(axis.getPositions().stream().map(p -> p.getMembers().stream().map(Member::getName).toList()).toList()));
            }
            // The driver takes members' names from the metadata, and so never sees the one that VisualTotals gives.
            boolean renamed = want.get("case").getAsString().equals("visual-totals-with-a-pattern");
            if (!renamed && !axes.equals(want.get("axes"))) return "the axes are " + axes;
            JsonArray values = want.getAsJsonArray("values");
            for (int i = 0; i < values.size(); i++) {
                Cell cell = result.getCell(i);
                if (!same(values.get(i), cell.getValue())) return "cell " + i + " is " + cell.getValue() + ", want " + values.get(i);
                String formatted = Objects.toString(cell.getFormattedValue(), "");
                if (want.has("formatted") && !want.getAsJsonArray("formatted").get(i).getAsString().equals(formatted)) return "cell " + i + " shows " + formatted;
            }
            return null;
        } catch (OlapException e) {
            return want.has("error") && e.getMessage().contains("gave exception") ? null : "refused: " + e;
        } catch (SQLException | RuntimeException e) {
            return e + " at " + e.getStackTrace()[0];
        }
    }

    static boolean same(JsonElement want, Object got) {
        if (want.isJsonNull() || got == null) return want.isJsonNull() && got == null;
        if (want.getAsJsonPrimitive().isNumber() && got instanceof Number number) {
            return Math.abs(want.getAsDouble() - number.doubleValue()) <= 1e-9 * Math.max(1, Math.abs(want.getAsDouble()));
        }
        return want.getAsString().equals(got.toString());
    }
}
