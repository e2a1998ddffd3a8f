//! Statements, other than queries and those that define a table.

use super::expr::nest_left;
use super::table::{columns, principal};
use super::{Builder, Node, clause, column_names, each, flag, optional_string, property, string, table_properties};
use crate::ast::{
    AlterDatabase, CreateDatabase, CreateView, Describe, DescribeDetail, Ident, MsckAction, PartitionSpec, Property,
    Show, Statement, ViewColumn,
};

impl Builder {
    pub(super) fn statement(&self, statement: &Statement) -> Node {
        let guard = |if_exists: &bool| flag(*if_exists, "TOK_IFEXISTS");
        match statement {
            Statement::Query(query) => self.query(query),
            Statement::Insert(insert) => self.insert(insert),
            Statement::Change(change) => self.change(change),
            Statement::Transactions(command) => self.transaction_command(command),
            Statement::Access(statement) => super::access::access(statement),
            Statement::Load(load) => {
                let table = node!("TOK_TAB", &load.table, self.optional_partition(&load.partition));
                let format = load.format.as_ref().map(|(input, serde)| node!("TOK_INPUTFORMAT", input, serde));
                node!(
                    "TOK_LOAD",
                    &load.path,
                    table,
                    flag(load.local, "local"),
                    flag(load.overwrite, "overwrite"),
                    format
                )
            }
            Statement::Export(export) => {
                let table = node!("TOK_TAB", &export.table, self.optional_partition(&export.partition));
                node!("TOK_EXPORT", table, &export.path)
            }
            Statement::Import(import) => node!(
                "TOK_IMPORT",
                &import.path,
                import.table.as_ref().map(|table| node!("TOK_TAB", table, self.optional_partition(&import.partition))),
                flag(import.external, "external"),
                clause("TOK_TABLELOCATION", import.location.as_ref()),
            ),
            Statement::Explain { mode, statement } => {
                node!("TOK_EXPLAIN", self.statement(statement), mode.word().map(|word| node!(word.to_lowercase())))
            }
            Statement::Use(database) => node!("TOK_SWITCHDATABASE", database),
            Statement::CreateDatabase(create) => create_database(create),
            Statement::AlterDatabase { name, action } => alter_database(name, action),
            Statement::DropDatabase { name, if_exists, cascade } => {
                node!("TOK_DROPDATABASE", name, guard(if_exists), flag(*cascade, "TOK_CASCADE"))
            }
            Statement::CreateTable(create) => self.create_table(create),
            Statement::AlterTable(alter) => self.alter_table(alter),
            Statement::DropTable { name, if_exists, purge } => {
                node!("TOK_DROPTABLE", name, guard(if_exists), flag(*purge, "purge"))
            }
            Statement::Truncate { table, partition, columns, force } => {
                let table = node!("TOK_TABLE_PARTITION", table, self.optional_partition(partition));
                node!("TOK_TRUNCATETABLE", table, column_names(columns), flag(*force, "TOK_FORCE"))
            }
            Statement::CreateView(create) => self.create_view(create),
            Statement::DropView { name, if_exists } => node!("TOK_DROPVIEW", name, guard(if_exists)),
            Statement::MaterializedView(statement) => self.materialized_view(statement),
            Statement::Index(statement) => self.index(statement),
            Statement::CreateFunction { temporary, name, class, resources } => {
                let kind = |resource: &crate::ast::Resource| Node::new(format_args!("TOK_{}", resource.kind.keyword()));
                let used = each(resources, |resource| node!("TOK_RESOURCE_URI", kind(resource), &resource.uri));
                node!(
                    "TOK_CREATEFUNCTION",
                    name,
                    class,
                    clause("TOK_RESOURCE_LIST", used),
                    flag(*temporary, "TOK_TEMPORARY")
                )
            }
            Statement::DropFunction { temporary, name, if_exists } => {
                node!("TOK_DROPFUNCTION", name, guard(if_exists), flag(*temporary, "TOK_TEMPORARY"))
            }
            Statement::CreateMacro(create) => {
                node!("TOK_CREATEMACRO", &create.name, columns(&create.parameters), self.expr(&create.body))
            }
            Statement::DropMacro { name, if_exists } => node!("TOK_DROPMACRO", name, guard(if_exists)),
            Statement::Msck(msck) => node!(
                "TOK_MSCK",
                flag(msck.repair, "repair"),
                &msck.table,
                flag(msck.action == MsckAction::Drop, "drop"),
                flag(msck.action == MsckAction::Sync, "sync"),
                msck.partition.as_ref().map(|partition| self.partition(partition, true)),
            ),
            Statement::Analyze(analyze) => node!(
                "TOK_ANALYZE",
                node!("TOK_TAB", &analyze.table, self.optional_partition(&analyze.partition)),
                flag(analyze.no_scan, "noscan"),
                flag(analyze.columns.is_some(), "columns"),
                analyze.columns.as_deref().map(column_names),
            ),
            Statement::Show(show) => self.show(show),
            Statement::Describe(describe) => self.describe(describe),
        }
    }

    pub(super) fn optional_partition(&self, spec: &Option<PartitionSpec>) -> Option<Node> {
        spec.as_ref().map(|spec| self.partition(spec, false))
    }

    pub(super) fn partition(&self, spec: &PartitionSpec, with_operators: bool) -> Node {
        let columns = each(&spec.columns, |column| {
            let operator = flag(with_operators, column.op.function());
            node!("TOK_PARTVAL", &column.name, operator, self.optional_expr(column.value.as_ref()))
        });
        node!("TOK_PARTSPEC", columns)
    }

    fn create_view(&self, create: &CreateView) -> Node {
        let column =
            |column: &ViewColumn| node!("TOK_TABCOL", &column.name, "TOK_NULL", optional_string(&column.comment));
        node!(
            "TOK_CREATEVIEW",
            &create.name,
            flag(create.or_replace, "TOK_ORREPLACE"),
            flag(create.if_not_exists, "TOK_IFNOTEXISTS"),
            clause("TOK_TABCOLNAME", each(&create.columns, column)),
            clause("TOK_TABLECOMMENT", optional_string(&create.comment)),
            clause("TOK_VIEWPARTCOLS", column_names(&create.partitioned_on)),
            table_properties(&create.properties),
            self.query(&create.query),
        )
    }

    fn show(&self, show: &Show) -> Node {
        let within =
            |database: &Option<Ident>| database.as_ref().map(|name| vec![node!("TOK_FROM"), node!(&name.text)]);
        match show {
            Show::Databases { pattern } => node!("TOK_SHOWDATABASES", optional_string(pattern)),
            Show::Tables { database, pattern, extended, table_type } => {
                let filter = table_type.as_ref().map(|value| node!("TOK_TABLE_TYPE", "table_type", string(value)));
                node!("TOK_SHOWTABLES", within(database), filter, optional_string(pattern), flag(*extended, "extended"))
            }
            Show::Views { database, pattern } => node!("TOK_SHOWVIEWS", within(database), optional_string(pattern)),
            Show::Columns { table, pattern, sorted } => {
                node!("TOK_SHOWCOLUMNS", table, optional_string(pattern), flag(*sorted, "sorted"))
            }
            Show::Partitions { table, partition, filter, order_by, limit } => node!(
                "TOK_SHOWPARTITIONS",
                table,
                self.optional_partition(partition),
                clause("TOK_WHERE", self.optional_expr(filter.as_deref())),
                self.order("TOK_ORDERBY", order_by),
                clause("TOK_LIMIT", limit.map(Node::new)),
            ),
            Show::Functions { pattern } => {
                node!("TOK_SHOWFUNCTIONS", flag(pattern.is_some(), "like"), optional_string(pattern))
            }
            Show::CreateDatabase(name) => node!("TOK_SHOW_CREATEDATABASE", name),
            Show::CreateTable(name) => node!("TOK_SHOW_CREATETABLE", name),
            Show::TableProperties { table, key } => node!("TOK_SHOW_TBLPROPERTIES", table, optional_string(key)),
            Show::TableExtended { database, pattern, partition } => {
                node!("TOK_SHOW_TABLESTATUS", string(pattern), database.as_ref(), self.optional_partition(partition))
            }
            Show::Conf(key) => node!("TOK_SHOWCONF", key),
        }
    }

    fn describe(&self, describe: &Describe) -> Node {
        match describe {
            Describe::Database { name, extended } => node!("TOK_DESCDATABASE", name, flag(*extended, "extended")),
            Describe::Function { name, extended } => node!("TOK_DESCFUNCTION", name, flag(*extended, "extended")),
            Describe::Table { name, partition, column, detail } => {
                let path = (!column.is_empty()).then(|| nest_left(".", each(column, |step| node!(&step.text))));
                node!(
                    "TOK_DESCTABLE",
                    node!("TOK_TABTYPE", name, self.optional_partition(partition), path),
                    flag(*detail == DescribeDetail::Extended, "extended"),
                    flag(*detail == DescribeDetail::Formatted, "formatted"),
                )
            }
        }
    }
}

fn create_database(create: &CreateDatabase) -> Node {
    node!(
        "TOK_CREATEDATABASE",
        &create.name,
        flag(create.if_not_exists, "TOK_IFNOTEXISTS"),
        clause("TOK_DATABASELOCATION", create.location.as_ref()),
        clause("TOK_DATABASE_MANAGEDLOCATION", create.managed_location.as_ref()),
        clause("TOK_DATABASECOMMENT", optional_string(&create.comment)),
        database_properties(&create.properties),
    )
}

fn alter_database(name: &Ident, action: &AlterDatabase) -> Node {
    match action {
        AlterDatabase::SetProperties(set) => node!("TOK_ALTERDATABASE_PROPERTIES", name, database_properties(set)),
        AlterDatabase::SetOwner(owner) => node!("TOK_ALTERDATABASE_OWNER", name, principal(owner)),
        AlterDatabase::SetLocation(path) => node!("TOK_ALTERDATABASE_LOCATION", name, path),
        AlterDatabase::SetManagedLocation(path) => node!("TOK_ALTERDATABASE_MANAGEDLOCATION", name, path),
    }
}

fn database_properties(properties: &[Property]) -> Option<Node> {
    clause("TOK_DATABASEPROPERTIES", clause("TOK_DBPROPLIST", each(properties, property)))
}
