//! `SHOW GRANT` and its kin, in Hive's columns.

use datafusion::arrow::array::{RecordBatch, StringViewArray};
use datafusion::arrow::compute::cast;
use futures::stream;
use itertools::Itertools;
use skep_analyzer::{AccessCommand, Object};
use skep_error::{Error, Result};
use skep_metastore::{
    CatalogTransaction, Grant, Membership, PUBLIC_ROLE, Principal, PrincipalType, Privilege, Securable, Table,
};
use skep_types::{Column, HiveType};

use super::rights::{ChosenRole, Rights, describe_object, describe_principal};
use crate::{Output, Session};

/// The command's title and fields in `EXPLAIN`.
pub(crate) fn describe(command: &AccessCommand) -> (&'static str, Vec<(&'static str, String)>) {
    let whom = |principals: &[Principal]| ("principals", principals.iter().map(describe_principal).join(", "));
    let name = |name: &String| vec![("name", name.clone())];
    match command {
        AccessCommand::CreateRole(role) => ("Create Role", name(role)),
        AccessCommand::DropRole(role) => ("Drop Role", name(role)),
        AccessCommand::SetRole(role) => ("Set Role", name(role)),
        AccessCommand::Roles { change, roles, principals } => (
            if change.is_grant() { "Grant roles" } else { "Revoke roles" },
            vec![whom(principals), ("roles", roles.join(", "))],
        ),
        AccessCommand::Privileges { change, privileges, object, principals } => {
            let privileges =
                ("privileges", privileges.iter().map(|(privilege, _)| privilege.as_str()).dedup().join(", "));
            let subject = ("privilege subject", describe_object(&object.securable()));
            (if change.is_grant() { "Grant" } else { "Revoke" }, vec![whom(principals), subject, privileges])
        }
        AccessCommand::ShowRoles => ("Show Roles", vec![]),
        AccessCommand::ShowCurrentRoles => ("Show Current Role", vec![]),
        AccessCommand::ShowRoleGrant(member) => ("Show Role Grant", name(&member.name)),
        AccessCommand::ShowPrincipals(role) => ("Show Principals", name(role)),
        AccessCommand::ShowGrant { principal, .. } => ("Show Grant", vec![whom(principal.as_slice())]),
    }
}

pub(super) fn current_roles(chosen: &ChosenRole, rights: &Rights) -> Output {
    let is_shown = |role: &&String| match chosen {
        ChosenRole::All => true,
        ChosenRole::None => false,
        ChosenRole::One(name) => name == *role,
    };
    Output::lines("role", rights.roles.iter().filter(is_shown))
}

pub(super) fn roles_of(member: &Principal, rights: &Rights) -> Result<Output> {
    let own = rights.memberships.iter().filter(|membership| membership.member == *member);
    let rows =
        own.map(|own| [own.role.clone(), own.admin_option.to_string(), millis(own.time), own.grantor.name.clone()]);
    let public = (member.kind == PrincipalType::User).then(|| [PUBLIC_ROLE, "false", "0", ""].map(String::from));
    sorted(["role", "grant_option", "grant_time", "grantor"], rows.chain(public))
}

pub(super) fn members_of(role: &str, rights: &Rights) -> Result<Output> {
    let rows = rights.memberships.iter().filter(|membership| membership.role == role).map(|membership| {
        let (member, grantor) = (&membership.member, &membership.grantor);
        let (option, time) = (membership.admin_option.to_string(), millis(membership.time));
        [&member.name, member.kind.as_str(), &option, &grantor.name, grantor.kind.as_str(), &time].map(String::from)
    });
    sorted(["principal_name", "principal_type", "grant_option", "grantor", "grantor_type", "grant_time"], rows)
}

pub(super) async fn grants(
    holder: Option<&Principal>,
    object: Option<&Object>,
    catalog: &mut CatalogTransaction,
) -> Result<Output> {
    let mut grants = Vec::new();
    if let Some(object) = object {
        let securable = object.securable();
        grants.extend(catalog.grants_over(&securable).await?.into_iter().filter(|grant| grant.object == securable));
        grants.extend(object.table().into_iter().flat_map(owners_grants));
    } else {
        grants = catalog.all_grants().await?;
        for database in catalog.database_names().await? {
            grants.extend(catalog.tables(&database).await?.iter().flat_map(owners_grants));
        }
    }
    let rows = grants.into_iter().filter(|grant| holder.is_none_or(|holder| grant.holder == *holder)).map(|grant| {
        let (database, table) = match grant.object {
            Securable::Database(name) => (name, String::new()),
            Securable::Table { name, .. } => (name.database, name.name),
        };
        let column = grant.column.map(|name| format!("[{name}]")).unwrap_or_default();
        let (kind, privilege) = (grant.holder.kind.as_str().into(), grant.privilege.as_str().into());
        let (option, time) = (grant.grant_option.to_string(), millis(grant.time));
        [database, table, String::new(), column, grant.holder.name, kind, privilege, option, time, grant.grantor]
    });
    let names = [
        "database",
        "table",
        "partition",
        "column",
        "principal_name",
        "principal_type",
        "privilege",
        "grant_option",
        "grant_time",
        "grantor",
    ];
    sorted(names, rows)
}

/// The roles and privileges that a user could list.
#[derive(Default)]
pub(crate) struct Visible {
    pub roles: Vec<String>,
    pub memberships: Vec<Membership>,
    pub grants: Vec<Grant>,
}

/// All of them for an administrator. Others see their own, and those on the ones among `tables` that they own.
pub(crate) async fn visible(tables: Vec<&Table>, session: &Session) -> Result<Visible> {
    let mut catalog = session.warehouse().metastore().read().await?;
    let rights = Rights::of(session, &mut catalog).await?;
    let sees = |holder: &Principal| rights.is_admin || rights.acts_as(holder);
    let owned =
        Vec::from_iter(tables.iter().filter(|table| rights.owns_table(table)).map(|table| Securable::of(table)));
    let grants = catalog.all_grants().await?.into_iter().chain(tables.into_iter().flat_map(owners_grants));
    let grants = grants.filter(|grant| sees(&grant.holder) || owned.contains(&grant.object)).collect();
    let roles = catalog.roles().await?.into_iter().filter(|name| rights.is_admin || rights.belongs_to(name)).collect();
    let memberships = rights.memberships.iter().filter(|membership| sees(&membership.member)).cloned().collect();
    Ok(Visible { roles, memberships, grants })
}

/// Hive stores these when it creates a table. Here they follow from ownership.
fn owners_grants(table: &Table) -> impl Iterator<Item = Grant> {
    table.owner.iter().cartesian_product(Privilege::ALL).map(|(owner, privilege)| Grant {
        object: Securable::of(table),
        column: None,
        holder: Principal::new(table.owner_type, owner),
        privilege,
        grant_option: true,
        grantor: owner.clone(),
        time: table.create_time,
    })
}

fn millis(seconds: i64) -> String {
    (seconds * 1000).to_string()
}

fn sorted<const N: usize>(names: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Result<Output> {
    let rows = rows.sorted().collect_vec();
    let columns = names.map(|name| match name {
        "grant_option" => Column::new(name, HiveType::Boolean),
        "grant_time" => Column::new(name, HiveType::BigInt),
        _ => Column::new(name, HiveType::String),
    });
    let arrays = columns.iter().enumerate().map(|(position, column)| {
        let text = StringViewArray::from_iter_values(rows.iter().map(|row| &row[position]));
        cast(&text, &column.ty.to_arrow()).map(|array| (&column.name, array))
    });
    let batch = arrays.collect::<Result<Vec<_>, _>>().and_then(RecordBatch::try_from_iter).map_err(Error::internal)?;
    Ok(Output::new(columns.into(), stream::iter([Ok(batch)])))
}
