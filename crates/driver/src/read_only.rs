//! `skep.read.only`: refuses a statement that would change anything, before it has staged a file or taken a lock.
//!
//! The catalog refuses writes too, so one that is missed here still commits nothing.

use skep_analyzer::{AccessCommand, AcidCommand, Analyzed, Command, Explanation};
use skep_config::Settings;
use skep_error::Result;

pub(crate) fn check(analyzed: &Analyzed, settings: &Settings) -> Result<()> {
    if only_reads(analyzed) { Ok(()) } else { settings.check_writable("A statement that changes anything") }
}

fn only_reads(analyzed: &Analyzed) -> bool {
    match analyzed {
        Analyzed::Query(_) | Analyzed::SyntaxTree(_) => true,
        Analyzed::Explain { wanted, statement } => !matches!(wanted, Explanation::Rows) || only_reads(statement),
        Analyzed::Command(Command::Repair(repair)) => !repair.add && !repair.drop,
        Analyzed::Command(Command::Access(command)) => !changes_rights(command),
        Analyzed::Command(command) => matches!(
            command,
            Command::Nothing
                | Command::Use(_)
                | Command::Inspect(_)
                | Command::CreateMacro { .. }
                | Command::DropMacro(_)
                | Command::CreateFunction { temporary: true, .. }
                | Command::DropFunction { temporary: true, .. }
                | Command::Acid(
                    AcidCommand::ShowTransactions | AcidCommand::ShowLocks { .. } | AcidCommand::ShowCompactions(_)
                )
        ),
        _ => false,
    }
}

pub(crate) fn changes_rights(command: &AccessCommand) -> bool {
    use AccessCommand::{CreateRole, DropRole, Privileges, Roles};
    matches!(command, CreateRole(_) | DropRole(_) | Roles { .. } | Privileges { .. })
}
