//! Runs `GRANT`, `REVOKE` and the statements about roles. Their rules hold even where authorization is off, so that
//! nobody can prepare for its being turned on.

use chrono::Utc;
use skep_analyzer::{AccessCommand, Columns, Object};
use skep_error::{Error, Result};
use skep_metastore::{
    ADMIN_ROLE, CatalogTransaction, Grant, Membership, PUBLIC_ROLE, Principal, PrincipalType, Privilege,
};
use skep_syntax::ast::GrantChange;

use super::listing;
use super::rights::{ChosenRole, Rights, describe_object, describe_principal, describe_privilege, role};
use crate::{Output, Session};

pub(crate) async fn run(command: &AccessCommand, session: &mut Session) -> Result<Output> {
    use AccessCommand::{CreateRole, DropRole, Privileges, Roles};
    let metastore = session.warehouse().metastore();
    if metastore.is_remote() && !matches!(command, AccessCommand::SetRole(_) | AccessCommand::ShowCurrentRoles) {
        return Err(Error::unsupported("With a remote metastore, a statement on roles or privileges"));
    }
    let mut catalog = match crate::read_only::changes_rights(command) {
        true => metastore.begin().await?,
        false => metastore.read().await?,
    };
    let mut rights = Rights::of(session, &mut catalog).await?;
    match command {
        CreateRole(name) => {
            require(rights.is_admin, &rights, "add roles")?;
            if !catalog.create_role(name).await? {
                return Err(Error::execution(format!("Role {name} already exists.")));
            }
        }
        DropRole(name) => {
            require(rights.is_admin, &rights, "drop roles")?;
            if [ADMIN_ROLE, PUBLIC_ROLE].contains(&name.as_str()) {
                return Err(Error::execution("public,admin roles can't be dropped."));
            }
            catalog.drop_role(name).await?;
        }
        Roles { change, roles, principals } => {
            for name in roles {
                require(rights.may_manage(name), &rights, &format!("grant or revoke role {name}"))?;
            }
            require_roles(
                &mut catalog,
                &[&Vec::from_iter(roles.iter().map(|name| role(name))), &principals[..]].concat(),
            )
            .await?;
            for (name, member) in itertools::iproduct!(roles, principals) {
                change_membership(*change, name, member, &mut rights, &mut catalog).await?;
            }
        }
        Privileges { change, privileges, object, principals } => {
            require_roles(&mut catalog, principals).await?;
            for (privilege, holder) in itertools::iproduct!(privileges, principals) {
                change_grant(*change, privilege, object, holder, &rights, &mut catalog).await?;
            }
        }
        AccessCommand::SetRole(name) => {
            session.access_mut().role = match name.as_str() {
                "all" => ChosenRole::All,
                "none" => ChosenRole::None,
                _ if rights.belongs_to(name) || (name == ADMIN_ROLE && rights.is_admin) => {
                    ChosenRole::One(name.clone())
                }
                _ => return Err(Error::denied(format!("{} doesn't belong to role {name}", rights.user.name))),
            };
        }
        AccessCommand::ShowRoles => {
            require(rights.is_admin, &rights, "list roles")?;
            return Ok(Output::lines("role", catalog.roles().await?));
        }
        AccessCommand::ShowCurrentRoles => return Ok(listing::current_roles(&session.access().role, &rights)),
        AccessCommand::ShowRoleGrant(member) => {
            require(rights.is_admin || is_own(member, &rights), &rights, "check the roles of others")?;
            return listing::roles_of(member, &rights);
        }
        AccessCommand::ShowPrincipals(name) => {
            require(rights.may_manage(name), &rights, "get principals in a role")?;
            return listing::members_of(name, &rights);
        }
        AccessCommand::ShowGrant { principal, object } => {
            let is_owner = object.as_ref().and_then(Object::table).is_some_and(|table| rights.owns_table(table));
            let is_own = principal.as_ref().is_some_and(|principal| is_own(principal, &rights));
            require(rights.is_admin || is_owner || is_own, &rights, "check the privileges of others")?;
            return listing::grants(principal.as_ref(), object.as_ref(), &mut catalog).await;
        }
    }
    catalog.commit().await.map(|()| Output::none())
}

fn is_own(principal: &Principal, rights: &Rights) -> bool {
    *principal == rights.user || (principal.kind == PrincipalType::Role && rights.belongs_to(&principal.name))
}

fn require(is_allowed: bool, rights: &Rights, action: &str) -> Result<()> {
    if is_allowed {
        return Ok(());
    }
    Err(Error::denied(format!(
        "Current user : {} is not allowed to {action}. User has to belong to ADMIN role and have it as current role, \
         for this action.",
        rights.user.name
    )))
}

async fn require_roles(catalog: &mut CatalogTransaction, principals: &[Principal]) -> Result<()> {
    let known = catalog.roles().await?;
    match principals.iter().find(|principal| principal.kind == PrincipalType::Role && !known.contains(&principal.name))
    {
        Some(missing) => Err(Error::execution(format!("Role {} does not exist", missing.name))),
        None => Ok(()),
    }
}

async fn change_membership(
    change: GrantChange,
    name: &str,
    member: &Principal,
    rights: &mut Rights,
    catalog: &mut CatalogTransaction,
) -> Result<()> {
    let refusal = |message: String| Err(Error::execution(message));
    if name == PUBLIC_ROLE {
        return refusal("All users implicitly belong to public role.".into());
    }
    let is_it = |membership: &Membership| membership.role == name && membership.member == *member;
    let stored = catalog.memberships().await?.into_iter().find(is_it);
    match (change, stored) {
        (GrantChange::Revoke, Some(stored)) => catalog.remove_membership(&stored).await,
        (GrantChange::RevokeOption, Some(stored)) => {
            catalog.remove_membership(&stored).await?;
            catalog.add_membership(&Membership { admin_option: false, ..stored }).await
        }
        (_, None) if !change.is_grant() && !rights.memberships.iter().any(is_it) => Ok(()),
        (_, None) if !change.is_grant() => refusal(format!("{} is named by hive.users.in.admin.role", member.name)),
        _ if rights.memberships.iter().any(is_it) => {
            refusal(format!("Principal {} already has the role {name}", member.name))
        }
        _ if member.kind == PrincipalType::Role && rights.reach([role(name)], |_| true).contains(&member.name) => {
            refusal(format!(
                "Cannot grant role {name} to {0} as {name} already belongs to the role {0}. (no cycles allowed)",
                member.name
            ))
        }
        _ => {
            let membership = Membership {
                role: name.into(),
                member: member.clone(),
                admin_option: change == GrantChange::GrantWithOption,
                grantor: rights.user.clone(),
                time: Utc::now().timestamp(),
            };
            catalog.add_membership(&membership).await?;
            rights.memberships.push(membership);
            Ok(())
        }
    }
}

async fn change_grant(
    change: GrantChange,
    (privilege, column): &(Privilege, Option<String>),
    object: &Object,
    holder: &Principal,
    rights: &Rights,
    catalog: &mut CatalogTransaction,
) -> Result<()> {
    let securable = object.securable();
    let mut grants = catalog.grants_over(&securable).await?;
    let has_all = rights.is_admin || object.table().is_some_and(|table| rights.owns_table(table));
    let columns = column.clone().map_or(Columns::All, |name| Columns::These([name].into()));
    if change.is_grant() && !has_all && rights.lacking(&grants, *privilege, &columns, true).is_some() {
        return Err(rights.refusal("GRANT_PRIVILEGE", describe_privilege(*privilege, &columns, true, &securable)));
    }
    grants.retain(|grant| grant.object == securable && grant.holder == *holder && grant.privilege == *privilege);
    let grantor = rights.user.name.clone();
    if change.is_grant() {
        if grants.iter().any(|grant| grant.column == *column && grant.grantor == grantor) {
            let what = describe_privilege(*privilege, &columns, false, &securable);
            return Err(Error::execution(format!("{what} is already granted to {} by {grantor}", holder.name)));
        }
        let (grant_option, time) = (change == GrantChange::GrantWithOption, Utc::now().timestamp());
        let (column, holder, privilege) = (column.clone(), holder.clone(), *privilege);
        return catalog
            .add_grant(&Grant { object: securable, column, holder, privilege, grant_option, grantor, time })
            .await;
    }
    // As in standard SQL, revoking a privilege on the table revokes it on each column too.
    grants.retain(|grant| (column.is_none() || grant.column == *column) && (has_all || grant.grantor == grantor));
    if grants.is_empty() {
        let (privilege, holder, object) = (privilege.as_str(), describe_principal(holder), describe_object(&securable));
        return Err(Error::execution(format!(
            "Cannot find privilege {privilege} for {holder} on {object} granted by {grantor}"
        )));
    }
    for grant in grants {
        catalog.remove_grant(&grant).await?;
        if change == GrantChange::RevokeOption {
            catalog.add_grant(&Grant { grant_option: false, ..grant }).await?;
        }
    }
    Ok(())
}
