package org.olap4j.driver.xmla;

import java.sql.SQLException;
import java.util.List;
import java.util.Properties;
import org.olap4j.OlapException;
import org.olap4j.driver.xmla.proxy.XmlaOlap4jProxy;

/**
 * Debian's olap4j-xmla.jar lacks these classes, so its driver cannot load. They
 * lie between the driver's JDBC 4.1 classes and those that speak XMLA, and here
 * only pass the constructors' arguments on.
 */
class FactoryJdbc4Plus {
    abstract static class AbstractEmptyResultSet extends EmptyResultSet {
        AbstractEmptyResultSet(XmlaOlap4jConnection c, List<String> columns, List<List<Object>> rows) { super(c, columns, rows); }
    }

    abstract static class AbstractCellSet extends XmlaOlap4jCellSet {
        AbstractCellSet(XmlaOlap4jStatement s) { super(s); }
    }

    abstract static class AbstractConnection extends XmlaOlap4jConnection {
        AbstractConnection(Factory f, XmlaOlap4jDriver d, XmlaOlap4jProxy p, String url, Properties info) throws SQLException { super(f, d, p, url, info); }
    }

    abstract static class AbstractDatabaseMetaData extends XmlaOlap4jDatabaseMetaData {
        AbstractDatabaseMetaData(XmlaOlap4jConnection c) { super(c); }
    }

    abstract static class AbstractPreparedStatement extends XmlaOlap4jPreparedStatement {
        AbstractPreparedStatement(XmlaOlap4jConnection c, String mdx) throws OlapException { super(c, mdx); }
    }
}
