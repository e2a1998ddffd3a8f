//! Numbers the distinct combinations of some columns, so that a number can travel through a plan in their place.

use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, Int32Array};
use arrow::compute::take;
use arrow::datatypes::DataType;
use datafusion::common::{DataFusionError, Result};
use parking_lot::Mutex;

use crate::Expression;
use crate::kernels::call;
use crate::keys::{Keys, Layout};

/// Every code must have been made by the time that the first is looked up.
pub struct Dictionary {
    types: Vec<DataType>,
    layout: Layout,
    keys: Mutex<Keys>,
    columns: OnceLock<Result<Vec<ArrayRef>, Arc<DataFusionError>>>,
}

impl Dictionary {
    /// `None` for nested types.
    pub fn new(types: Vec<DataType>) -> Option<Arc<Self>> {
        let layout = Layout::new(types.clone(), true)?;
        Some(Arc::new(Self { types, keys: Mutex::new(Keys::new(layout.clone(), 0)), layout, columns: OnceLock::new() }))
    }

    pub fn encode(self: Arc<Self>, columns: Vec<Expression>) -> Expression {
        call("code", columns, DataType::Int32, move |columns| {
            let numbers = self.keys.lock().add(columns);
            Ok(Arc::new(Int32Array::from_iter_values(numbers.into_iter().map(u32::cast_signed))))
        })
    }

    /// One of the columns that a code stands for.
    pub fn decode(self: Arc<Self>, code: Expression, column: usize) -> Expression {
        call(&format!("column_{column}"), vec![code], self.types[column].clone(), move |code| {
            let columns = self.columns.get_or_init(|| {
                let mut keys = self.keys.lock();
                std::mem::replace(&mut *keys, Keys::new(self.layout.clone(), 0)).into_columns().map_err(Arc::new)
            });
            Ok(take(&columns.as_ref().map_err(DataFusionError::from)?[column], &code[0], None)?)
        })
    }
}
