//! The tables of `sys` that describe databases, tables, partitions, functions and rights.

use skep_metastore::{Constraint, ConstraintKind, Grant, Parameters, Securable};

use super::View;
use super::cells::{Row, row};
use super::survey::Extent::{Databases, Functions, Partitions, Rights, Tables};
use super::survey::{SeenTable, Survey, id_of};

pub(super) const VIEWS: &[View] = &[
    View {
        name: "dbs",
        columns: "db_id:bigint db_location_uri name owner_name owner_type",
        extent: Databases,
        rows: |all| {
            each(&all.databases, |db| row![id_of(&db.name), &db.location, &db.name, &db.owner, db.owner_type.as_str()])
        },
    },
    View {
        name: "database_params",
        columns: "db_id:bigint param_key param_value",
        extent: Databases,
        rows: |all| parameters(all.databases.iter().map(|database| (id_of(&database.name), &database.parameters))),
    },
    View {
        name: "tbls",
        columns: "tbl_id:bigint create_time:int db_id:bigint last_access_time:int owner retention:int sd_id:bigint
                  tbl_name tbl_type view_expanded_text view_original_text is_rewrite_enabled:boolean",
        extent: Tables,
        rows: |all| each(&all.tables, table),
    },
    View {
        name: "table_params",
        columns: "tbl_id:bigint param_key param_value",
        extent: Tables,
        rows: |all| parameters(all.tables.iter().map(|seen| (seen.id, &seen.table.parameters))),
    },
    View {
        name: "partition_keys",
        columns: "tbl_id:bigint pkey_comment pkey_name pkey_type integer_idx:int",
        extent: Tables,
        rows: |all| {
            let keys = all.tables.iter().map(|seen| (seen.id, &seen.table.partition_keys));
            lists(keys, |key| row![&key.comment, &key.name, &key.ty])
        },
    },
    View {
        name: "key_constraints",
        columns: "child_cd_id:bigint child_integer_idx:int child_tbl_id:bigint parent_cd_id:bigint
                  parent_integer_idx:int parent_tbl_id:bigint position:bigint constraint_name constraint_type
                  update_rule=0 delete_rule=0 enable_validate_rely:int default_value",
        extent: Tables,
        rows: |all| {
            let declared = all.tables.iter().flat_map(|seen| seen.table.constraints.iter().map(move |own| (seen, own)));
            declared.flat_map(|(seen, own)| constraint(all, seen, own)).collect()
        },
    },
    View {
        name: "partitions",
        columns: "part_id:bigint create_time:int last_access_time:int part_name sd_id:bigint tbl_id:bigint",
        extent: Partitions,
        rows: |all| {
            each(all.partitions(), |(table, seen)| {
                row![
                    seen.id,
                    seen.partition.create_time,
                    seen.partition.last_access_time,
                    &seen.name,
                    seen.id,
                    table.id
                ]
            })
        },
    },
    View {
        name: "partition_params",
        columns: "part_id:bigint param_key param_value",
        extent: Partitions,
        rows: |all| parameters(all.partitions().map(|(_, seen)| (seen.id, &seen.partition.parameters))),
    },
    View {
        name: "partition_key_vals",
        columns: "part_id:bigint part_key_val integer_idx:int",
        extent: Partitions,
        rows: |all| lists(all.partitions().map(|(_, seen)| (seen.id, &seen.partition.values)), |value| row![value]),
    },
    View {
        name: "sds",
        columns:
            "sd_id:bigint cd_id:bigint input_format is_compressed:boolean is_storedassubdirectories:boolean location
                  num_buckets:int output_format serde_id:bigint",
        extent: Partitions,
        rows: |all| {
            each(all.descriptors(), |(id, columns, sd)| {
                let (input, output, nested) =
                    (class(&sd.input_format), class(&sd.output_format), sd.stored_as_subdirectories);
                row![id, columns, input, sd.compressed, nested, &sd.location, sd.num_buckets, output, id]
            })
        },
    },
    View {
        name: "sd_params",
        columns: "sd_id:bigint param_key param_value",
        extent: Partitions,
        rows: |all| parameters(all.descriptors().map(|(id, _, sd)| (id, &sd.parameters))),
    },
    View {
        name: "cds",
        columns: "cd_id:bigint",
        extent: Partitions,
        rows: |all| each(all.descriptors().filter(|(id, columns, _)| id == columns), |(id, ..)| row![id]),
    },
    View {
        name: "columns_v2",
        columns: "cd_id:bigint comment column_name type_name integer_idx:int",
        extent: Partitions,
        rows: |all| {
            let own = all.descriptors().filter(|(id, columns, _)| id == columns).map(|(id, _, sd)| (id, &sd.columns));
            lists(own, |column| row![&column.comment, &column.name, &column.ty])
        },
    },
    View {
        name: "serdes",
        columns: "serde_id:bigint name slib",
        extent: Partitions,
        rows: |all| each(all.descriptors(), |(id, _, sd)| row![id, &sd.serde.name, class(&sd.serde.library)]),
    },
    View {
        name: "serde_params",
        columns: "serde_id:bigint param_key param_value",
        extent: Partitions,
        rows: |all| parameters(all.descriptors().map(|(id, _, sd)| (id, &sd.serde.parameters))),
    },
    View {
        name: "bucketing_cols",
        columns: "sd_id:bigint bucket_col_name integer_idx:int",
        extent: Partitions,
        rows: |all| lists(all.descriptors().map(|(id, _, sd)| (id, &sd.bucket_columns)), |name| row![name]),
    },
    View {
        name: "sort_cols",
        columns: "sd_id:bigint column_name order:int integer_idx:int",
        extent: Partitions,
        rows: |all| {
            lists(all.descriptors().map(|(id, _, sd)| (id, &sd.sort_columns)), |key| row![&key.column, key.ascending])
        },
    },
    View {
        name: "skewed_col_names",
        columns: "sd_id:bigint skewed_col_name integer_idx:int",
        extent: Partitions,
        rows: |all| {
            let skewed = all.descriptors().filter_map(|(id, _, sd)| Some((id, &sd.skew.as_ref()?.columns)));
            lists(skewed, |name| row![name])
        },
    },
    View {
        name: "funcs",
        columns: "func_id:bigint class_name create_time:int= db_id:bigint func_name func_type:int owner_name= owner_type=",
        extent: Functions,
        rows: |all| {
            each(&all.functions, |own| {
                row![id_of((&own.database, &own.name)), &own.class, id_of(&own.database), &own.name, 1]
            })
        },
    },
    View {
        name: "func_ru",
        columns: "func_id:bigint resource_type:int resource_uri integer_idx:int",
        extent: Functions,
        rows: |all| {
            let used = all.functions.iter().map(|own| (id_of((&own.database, &own.name)), &own.resources));
            lists(used, |resource| row![resource.kind as i32, &resource.uri])
        },
    },
    View {
        name: "roles",
        columns: "role_id:bigint create_time:int= owner_name= role_name",
        extent: Rights,
        rows: |all| each(&all.rights.roles, |name| row![id_of(name), name]),
    },
    View {
        name: "role_map",
        columns: "role_grant_id:bigint add_time:int grant_option:int grantor grantor_type principal_name principal_type
                  role_id:bigint",
        extent: Rights,
        rows: |all| {
            each(all.rights.memberships.iter().enumerate(), |(id, own)| {
                let [by, to] = [&own.grantor, &own.member];
                row![
                    id,
                    own.time,
                    own.admin_option,
                    &by.name,
                    by.kind.as_str(),
                    &to.name,
                    to.kind.as_str(),
                    id_of(&own.role)
                ]
            })
        },
    },
    View {
        name: "db_privs",
        columns: "db_grant_id:bigint create_time:int db_id:bigint grant_option:int grantor grantor_type=USER
                  principal_name principal_type db_priv authorizer=SQL",
        extent: Rights,
        rows: |all| {
            let granted = all.rights.grants.iter().enumerate().filter_map(|(id, grant)| match &grant.object {
                Securable::Database(name) => Some(joined(row![id, grant.time, id_of(name)], terms(grant))),
                Securable::Table { .. } => None,
            });
            granted.collect()
        },
    },
    View {
        name: "tbl_privs",
        columns: "tbl_grant_id:bigint create_time:int grant_option:int grantor grantor_type=USER principal_name
                  principal_type tbl_priv tbl_id:bigint authorizer=SQL",
        extent: Rights,
        rows: |all| {
            let whole = grants_on_tables(all).filter(|(_, (grant, _))| grant.column.is_none());
            each(whole, |(id, (grant, seen))| joined(joined(row![id, grant.time], terms(grant)), row![seen.id]))
        },
    },
    View {
        name: "tbl_col_privs",
        columns: "tbl_column_grant_id:bigint column_name create_time:int grant_option:int grantor grantor_type=USER
                  principal_name principal_type tbl_col_priv tbl_id:bigint authorizer=SQL",
        extent: Rights,
        rows: |all| {
            each(grants_on_tables(all).filter(|(_, (grant, _))| grant.column.is_some()), |(id, (grant, seen))| {
                joined(joined(row![id, &grant.column, grant.time], terms(grant)), row![seen.id])
            })
        },
    },
];

pub(super) fn each<T>(items: impl IntoIterator<Item = T>, row: impl FnMut(T) -> Row) -> Vec<Row> {
    items.into_iter().map(row).collect()
}

pub(super) fn joined(mut start: Row, rest: Row) -> Row {
    start.extend(rest);
    start
}

/// A row for each item, between its owner's id and its position.
fn lists<'a, T: 'a>(lists: impl Iterator<Item = (i64, &'a Vec<T>)>, cells: fn(&T) -> Row) -> Vec<Row> {
    let items = lists.flat_map(|(id, list)| list.iter().enumerate().map(move |(at, item)| (id, at, item)));
    each(items, |(id, at, item)| joined(joined(row![id], cells(item)), row![at]))
}

fn parameters<'a>(owners: impl Iterator<Item = (i64, &'a Parameters)>) -> Vec<Row> {
    owners.flat_map(|(id, parameters)| parameters.iter().map(move |(key, value)| row![id, key, value])).collect()
}

fn class(name: &str) -> Option<&str> {
    Some(name).filter(|name| !name.is_empty())
}

fn table(SeenTable { id, table, .. }: &SeenTable) -> Row {
    let stored = row![
        *id,
        table.create_time,
        id_of(&table.name.database),
        table.last_access_time,
        &table.owner,
        table.retention,
        *id
    ];
    let (name, kind) = (&table.name.name, table.kind.as_str());
    joined(stored, row![name, kind, &table.view_expanded_text, &table.view_original_text, table.rewrite_enabled])
}

/// Only a foreign key has a child. The table of any other constraint counts as its parent.
fn constraint(all: &Survey, seen: &SeenTable, own: &Constraint) -> Vec<Row> {
    let place = |seen: Option<&SeenTable>, column: Option<&String>| {
        let columns = seen.into_iter().flat_map(|seen| seen.table.all_columns());
        let at = columns.into_iter().position(|found| Some(&found.name) == column);
        row![seen.map(|seen| seen.id), at, seen.map(|seen| seen.id)]
    };
    let kind = match own.kind {
        ConstraintKind::PrimaryKey => 0,
        ConstraintKind::ForeignKey(_) => 1,
        ConstraintKind::Unique => 2,
        ConstraintKind::NotNull => 3,
        ConstraintKind::Default(_) => 4,
        ConstraintKind::Check(_) => 5,
    };
    let flags = 4 * i32::from(own.enabled) + i32::from(own.rely);
    each(0..own.columns.len().max(1), |at| {
        let here = place(Some(seen), own.columns.get(at));
        let places = match own.kind.parent() {
            Some(parent) => joined(here, place(all.table(&parent.table), parent.columns.get(at))),
            None => joined(place(None, None), here),
        };
        joined(places, row![at + 1, &own.name, kind, flags, own.kind.expression()])
    })
}

/// Numbered.
pub(super) fn grants_on_tables(all: &Survey) -> impl Iterator<Item = (usize, (&Grant, &SeenTable))> {
    let on_tables = all.rights.grants.iter().filter_map(|grant| match &grant.object {
        Securable::Table { name, .. } => Some((grant, all.table(name)?)),
        Securable::Database(_) => None,
    });
    on_tables.enumerate()
}

fn terms(grant: &Grant) -> Row {
    row![grant.grant_option, &grant.grantor, &grant.holder.name, grant.holder.kind.as_str(), grant.privilege.as_str()]
}
