//! Calls of functions: scalar ones, aggregates and table functions.

use arrow::array::ArrayRef;
use arrow::buffer::OffsetBuffer;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::HiveType;

use crate::instance::{Instance, Recipe};
use crate::wire::{Reply, Step};
use crate::{Class, Java};

pub struct Argument {
    pub ty: HiveType,
    /// An array of one value.
    pub constant: Option<ArrayRef>,
}

/// How an aggregate is called.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Manner {
    pub is_distinct: bool,
    pub is_over_window: bool,
    /// As in `f(*)`.
    pub is_star: bool,
}

impl Manner {
    /// Whether it is given all the rows of a group at once, and has no partial results.
    pub fn is_complete(self) -> bool {
        self.is_distinct || self.is_over_window
    }
}

/// A function that has accepted its arguments. It can be sent to another process.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    recipe: Recipe,
    /// For a table function, an array of structs.
    pub result: HiveType,
    pub manner: Manner,
    pub is_volatile: bool,
}

impl Call {
    /// Has the class check the arguments. `name` is the function's, for messages.
    pub fn new(class: &Class, name: &str, arguments: &[Argument], manner: Manner) -> Result<Self> {
        let recipe = Recipe::new(&class.java, &class.name, |request| {
            request.string(name).flag(manner.is_distinct).flag(manner.is_over_window).flag(manner.is_star);
            request.count(arguments.len());
            for Argument { ty, constant } in arguments {
                request.hive_type(ty).flag(constant.is_some());
                constant.iter().for_each(|value| _ = request.column(value));
            }
        });
        Ok(Self { result: recipe.describe()?.hive_type()?, recipe, manner, is_volatile: class.is_volatile })
    }

    pub fn java(&self) -> &Java {
        &self.recipe.java
    }

    /// Makes, configures and initializes an object of the class.
    pub fn open(&self) -> Result<Caller> {
        let (instance, mut reply) = self.recipe.open()?;
        let (result, promised, class) = (reply.hive_type()?, &self.result, &self.recipe.class);
        if result != *promised {
            return Err(Error::execution(format!(
                "The Java class {class} promised {promised}, and now gives {result}"
            )));
        }
        Ok(Caller { instance, result })
    }
}

/// One object of a function's class. Each method takes a column for each argument that is not constant.
pub struct Caller {
    instance: Instance,
    result: HiveType,
}

impl Caller {
    /// A scalar function's value for each row.
    pub fn evaluate(&mut self, rows: usize, columns: &[ArrayRef]) -> Result<ArrayRef> {
        self.instance.run(Step::Rows, |request| request.batch(rows, columns))?.column(&self.result, rows)
    }

    /// What a table function forwards for each row. If that is a lot, it stops after fewer rows, but at least one.
    pub fn process(&mut self, rows: usize, columns: &[ArrayRef]) -> Result<ArrayRef> {
        counted(self.instance.run(Step::Rows, |request| request.batch(rows, columns))?, &self.result)
    }

    /// Closes a table function, and gives what it then forwards as that of one row.
    pub fn close(&mut self) -> Result<ArrayRef> {
        counted(self.instance.run(Step::Finish, |request| request)?, &self.result)
    }

    /// Adds each row to the group that has its number.
    pub fn iterate(&mut self, groups: &[usize], columns: &[ArrayRef]) -> Result<()> {
        let groups_and_rows = self
            .instance
            .run(Step::Rows, |request| request.counts(groups.iter().copied()).batch(groups.len(), columns));
        groups_and_rows.map(drop)
    }

    /// Each group's partial result as a binary, or NULL if it has had no rows. The groups then start afresh.
    pub fn take_partials(&mut self) -> Result<ArrayRef> {
        counted(self.instance.run(Step::Partials, |request| request)?, &HiveType::Binary)
    }

    /// An aggregate's value for each group: of its rows if the call [is complete](Manner::is_complete), and otherwise
    /// of its partial results, which are the only column.
    pub fn finish(&mut self, groups: &OffsetBuffer<i32>, columns: &[ArrayRef]) -> Result<ArrayRef> {
        let (count, offsets) = (groups.len() - 1, groups.iter().map(|offset| *offset as usize));
        let rows = groups[count] as usize;
        let reply =
            self.instance.run(Step::Finish, |request| request.count(count).counts(offsets).batch(rows, columns));
        reply?.column(&self.result, count)
    }
}

fn counted(mut reply: Reply, ty: &HiveType) -> Result<ArrayRef> {
    let rows = reply.count()?;
    reply.column(ty, rows)
}
