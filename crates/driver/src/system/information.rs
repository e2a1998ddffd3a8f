//! The views of `information_schema`.

use skep_metastore::{FieldSchema, Grant};
use skep_types::HiveType;

use super::View;
use super::cells::{Row, row};
use super::survey::{Extent, SeenTable};
use super::sys::{each, grants_on_tables, joined};

pub(super) const VIEWS: &[View] = &[
    View {
        name: "schemata",
        columns: "catalog_name=default schema_name schema_owner default_character_set_catalog=
                  default_character_set_schema= default_character_set_name= sql_path",
        extent: Extent::Databases,
        rows: |all| each(&all.databases, |database| row![&database.name, &database.owner, &database.location]),
    },
    View {
        name: "tables",
        columns: "table_catalog=default table_schema table_name table_type self_referencing_column_name=
                  reference_generation= user_defined_type_catalog= user_defined_type_schema= user_defined_type_name=
                  is_insertable_into is_typed=NO commit_action=",
        extent: Extent::Tables,
        rows: |all| {
            each(&all.tables, |seen| {
                let is_stored = definition(seen).is_none();
                joined(name(seen), row![if is_stored { "BASE_TABLE" } else { "VIEW" }, answer(is_stored)])
            })
        },
    },
    View {
        name: "columns",
        columns: "table_catalog=default table_schema table_name column_name ordinal_position:int column_default=
                  is_nullable=YES data_type character_maximum_length:int character_octet_length:int numeric_precision:int
                  numeric_precision_radix:int numeric_scale:int datetime_precision:int interval_type= interval_precision=
                  character_set_catalog= character_set_schema= character_set_name= collation_catalog= collation_schema=
                  collation_name= udt_catalog= udt_schema= udt_name= scope_catalog= scope_schema= scope_name=
                  maximum_cardinality= dtd_identifier:bigint is_self_referencing=NO is_identity=NO identity_generation=
                  identity_start= identity_increment= identity_maximum= identity_minimum= identity_cycle=
                  is_generated=NEVER generation_expression= is_system_time_period_start=NO is_system_time_period_end=NO
                  system_time_period_timestamp_generation= is_updatable=YES declared_data_type
                  declared_numeric_precision:int declared_numeric_scale:int",
        extent: Extent::Tables,
        rows: |all| {
            let of_table = |seen: &SeenTable| each(seen.table.storage.columns.iter().enumerate(), |(at, field)| column(seen, at, field));
            all.tables.iter().flat_map(of_table).collect()
        },
    },
    View {
        name: "views",
        columns: "table_catalog=default table_schema table_name view_definition check_option= is_updatable:boolean
                  is_insertable_into:boolean is_trigger_updatable:boolean is_trigger_deletable:boolean
                  is_trigger_insertable_into:boolean",
        extent: Extent::Tables,
        rows: |all| {
            let views = all.tables.iter().filter_map(|seen| Some((seen, definition(seen)?)));
            each(views, |(seen, text)| joined(name(seen), row![text, false, false, false, false, false]))
        },
    },
    View {
        name: "table_privileges",
        columns: "grantor grantee table_catalog=default table_schema table_name privilege_type is_grantable
                  with_hierarchy=NO",
        extent: Extent::Rights,
        rows: |all| each(grants_on_tables(all).filter(|(_, (grant, _))| grant.column.is_none()), privilege),
    },
    View {
        name: "column_privileges",
        columns: "grantor grantee table_catalog=default table_schema table_name column_name privilege_type is_grantable",
        extent: Extent::Rights,
        rows: |all| each(grants_on_tables(all).filter(|(_, (grant, _))| grant.column.is_some()), privilege),
    },
];

fn answer(is_so: bool) -> &'static str {
    if is_so { "YES" } else { "NO" }
}

fn name(seen: &SeenTable) -> Row {
    row![&seen.table.name.database, &seen.table.name.name]
}

fn definition(seen: &SeenTable) -> Option<&String> {
    seen.table.view_original_text.as_ref().filter(|text| !text.is_empty())
}

fn column(seen: &SeenTable, at: usize, FieldSchema { name: own, ty, .. }: &FieldSchema) -> Row {
    let (mut length, mut scale, mut fraction) = (None, None, None);
    let mut digits = None;
    match *ty {
        HiveType::Char(most) | HiveType::Varchar(most) => length = Some(i64::from(most)),
        HiveType::TinyInt => digits = Some((3, 10)),
        HiveType::SmallInt => digits = Some((5, 10)),
        HiveType::Int => digits = Some((10, 10)),
        HiveType::BigInt => digits = Some((19, 10)),
        HiveType::Float => digits = Some((23, 2)),
        HiveType::Double => digits = Some((53, 2)),
        HiveType::Decimal { precision, scale: own } => {
            (digits, scale) = (Some((precision.into(), 10)), Some(i32::from(own)))
        }
        HiveType::Date => fraction = Some(0),
        HiveType::Timestamp => fraction = Some(9),
        _ => {}
    }
    let (precision, radix): (Option<i32>, Option<i32>) = digits.unzip();
    joined(
        name(seen),
        row![own, at, ty, length, length, precision, radix, scale, fraction, seen.id, ty, precision, scale],
    )
}

fn privilege((_, (grant, seen)): (usize, (&Grant, &SeenTable))) -> Row {
    let mut object = joined(row![&grant.grantor, &grant.holder.name], name(seen));
    object.extend(grant.column.iter().map(Into::into));
    joined(object, row![grant.privilege.as_str(), answer(grant.grant_option)])
}
