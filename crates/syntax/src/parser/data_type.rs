//! Types.

use skep_error::Result;

use super::Parser;
use crate::ast::{DataType, IntervalUnit, StructField, TypeKind};
use crate::keyword::Keyword::{self, *};

type Rule = fn(&mut Parser<'_>) -> Result<TypeKind>;

/// The word that starts each type, and the rule for the rest of it.
const TYPES: &[(Keyword, Rule)] = &[
    (STRING, |_| Ok(TypeKind::String)),
    (INT, |_| Ok(TypeKind::Int)),
    (INTEGER, |_| Ok(TypeKind::Int)),
    (BIGINT, |_| Ok(TypeKind::BigInt)),
    (SMALLINT, |_| Ok(TypeKind::SmallInt)),
    (TINYINT, |_| Ok(TypeKind::TinyInt)),
    (BOOLEAN, |_| Ok(TypeKind::Boolean)),
    (FLOAT, |_| Ok(TypeKind::Float)),
    (REAL, |_| Ok(TypeKind::Float)),
    (DOUBLE, |parser| {
        parser.eat(PRECISION);
        Ok(TypeKind::Double)
    }),
    (DECIMAL, |parser| parser.decimal()),
    (DEC, |parser| parser.decimal()),
    (NUMERIC, |parser| parser.decimal()),
    (CHAR, |parser| parser.parenthesized(Parser::integer).map(TypeKind::Char)),
    (VARCHAR, |parser| parser.parenthesized(Parser::integer).map(TypeKind::Varchar)),
    (BINARY, |_| Ok(TypeKind::Binary)),
    (DATE, |_| Ok(TypeKind::Date)),
    (TIMESTAMP, |parser| parser.timestamp()),
    (TIMESTAMPLOCALTZ, |_| Ok(TypeKind::TimestampLocalTz)),
    (INTERVAL, |parser| parser.interval_type()),
    (ARRAY, |parser| parser.angled(Parser::data_type).map(Box::new).map(TypeKind::Array)),
    (MAP, |parser| parser.angled(Parser::map_entry)),
    (STRUCT, |parser| parser.angled(|parser| parser.list(Parser::struct_field)).map(TypeKind::Struct)),
    (UNIONTYPE, |parser| parser.angled(|parser| parser.list(Parser::data_type)).map(TypeKind::Union)),
];

impl Parser<'_> {
    pub(crate) fn data_type(&mut self) -> Result<DataType> {
        let start = self.span();
        let rest = self.eat_one_of(TYPES).ok_or_else(|| self.suggest_keyword(self.missing("a type")))?;
        let kind = self.nested(rest)?;
        Ok(DataType { kind, span: self.span_from(start) })
    }

    pub(super) fn at_data_type(&self) -> bool {
        TYPES.iter().any(|(keyword, _)| self.at(*keyword))
    }

    fn timestamp(&mut self) -> Result<TypeKind> {
        Ok(if self.eat_phrase([WITH, LOCAL, TIME, ZONE])? { TypeKind::TimestampLocalTz } else { TypeKind::Timestamp })
    }

    fn decimal(&mut self) -> Result<TypeKind> {
        if !self.at("(") {
            return Ok(TypeKind::Decimal { precision: 10, scale: 0 });
        }
        self.parenthesized(|parser| {
            let precision = parser.integer()?;
            Ok(TypeKind::Decimal { precision, scale: if parser.eat(",") { parser.integer()? } else { 0 } })
        })
    }

    fn interval_type(&mut self) -> Result<TypeKind> {
        match self.interval_unit()? {
            Some(IntervalUnit::YearToMonth) => Ok(TypeKind::IntervalYearMonth),
            Some(IntervalUnit::DayToSecond) => Ok(TypeKind::IntervalDayTime),
            _ => Err(self.missing("YEAR TO MONTH or DAY TO SECOND")),
        }
    }

    fn map_entry(&mut self) -> Result<TypeKind> {
        let key = Box::new(self.data_type()?);
        self.expect(",")?;
        Ok(TypeKind::Map(key, Box::new(self.data_type()?)))
    }

    fn struct_field(&mut self) -> Result<StructField> {
        // The colon leaves no doubt that a reserved word is a name.
        let name = if self.keyword(0).is_some() { self.take_name()? } else { self.name()? };
        self.expect(":")?;
        Ok(StructField { name, ty: self.data_type()?, comment: self.comment()? })
    }

    fn angled<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("<")?;
        let inside = rule(self)?;
        self.expect(">")?;
        Ok(inside)
    }
}
