//! Kryo's encoding of the classes in a simple expression: version 5 from Hive 4, and version 3 from Hive 2 and 3.
//!
//! An object is its fields in the order of their names, with no lengths. So the first class that is not known here ends
//! the reading, and nothing is understood unless all of it is.

use std::rc::Rc;

pub(super) const CALL: &str = "ExprNodeGenericFuncDesc";
pub(super) const COLUMN: &str = "ExprNodeColumnDesc";
pub(super) const CONSTANT: &str = "ExprNodeConstantDesc";
pub(super) const VARCHAR: &str = "HiveVarchar";

const MAX_DEPTH: usize = 200;

#[derive(Clone)]
pub(super) enum Value {
    /// Null, or something whose value is of no use.
    Other,
    Flag(bool),
    Integer(i64),
    Text(Rc<str>),
    Date {
        year: i64,
        month: i64,
        day: i64,
    },
    List(Rc<[Value]>),
    /// The class is without its package.
    Object(Rc<str>, Rc<[Value]>),
}

impl Value {
    pub fn fields_of(&self, class: &str) -> Option<&[Self]> {
        match self {
            Self::Object(own, fields) if **own == *class => Some(fields),
            _ => None,
        }
    }
}

/// How a field is written. One of a final class leaves its class out.
#[derive(Clone, Copy)]
enum Field {
    Any,
    Text,
    Flag,
    Number,
    Enum,
}

fn fields(class: &str) -> Option<&'static [Field]> {
    use Field::{Any, Enum, Flag, Number, Text};
    Some(match class {
        CALL => &[Any, Any, Flag, Any],
        COLUMN => &[Text, Flag, Flag, Text, Any],
        CONSTANT => &[Any, Any],
        VARCHAR | "PrimitiveTypeInfo" => &[Text],
        "VarcharTypeInfo" => &[Number, Text],
        "BooleanWritable" => &[Flag],
        "GenericUDFOPAnd" | "GenericUDFOPOr" | "GenericUDFOPNull" | "GenericUDFOPNotNull" => &[Any],
        "GenericUDFIn" => &[Any, Flag],
        "GenericUDFOPEqual"
        | "GenericUDFOPNotEqual"
        | "GenericUDFOPLessThan"
        | "GenericUDFOPEqualOrLessThan"
        | "GenericUDFOPGreaterThan"
        | "GenericUDFOPEqualOrGreaterThan" => &[Any, Enum, Text, Text, Any],
        "WritableStringObjectInspector"
        | "WritableShortObjectInspector"
        | "WritableIntObjectInspector"
        | "WritableLongObjectInspector" => &[Any],
        _ => return None,
    })
}

enum Class {
    /// One of Kryo's own, or 0 for null.
    Numbered(u64),
    Named(Rc<str>),
}

struct Reader<'a> {
    rest: &'a [u8],
    is_version_5: bool,
    classes: Vec<Rc<str>>,
    /// Each object so far, to which a later field may refer by number.
    objects: Vec<Value>,
    depth: usize,
}

pub(super) fn expression(bytes: &[u8]) -> Option<Value> {
    // Only Hive 4 writes the class of the outermost object.
    let is_version_5 = bytes.starts_with(&[1, 0]);
    let mut reader = Reader { rest: bytes, is_version_5, classes: Vec::new(), objects: Vec::new(), depth: 0 };
    let class = if is_version_5 { reader.class()? } else { Class::Named(CALL.into()) };
    reader.value(&class).filter(|_| reader.rest.is_empty())
}

impl Reader<'_> {
    fn class(&mut self) -> Option<Class> {
        let number = self.unsigned()?;
        if number != 1 {
            return Some(Class::Numbered(number));
        }
        let position = usize::try_from(self.unsigned()?).ok()?;
        if position == self.classes.len() {
            let name = self.text()?;
            self.classes.push(
                name.strip_prefix("org.apache.hadoop.").map_or(Some(&*name), |own| own.rsplit('.').next())?.into(),
            );
        }
        self.classes.get(position).cloned().map(Class::Named)
    }

    fn value(&mut self, class: &Class) -> Option<Value> {
        match class {
            Class::Numbered(0) => Some(Value::Other),
            Class::Numbered(2 | 9) => self.signed().map(Value::Integer),
            Class::Numbered(3) => self.field(Field::Text),
            Class::Numbered(5) => self.field(Field::Flag),
            Class::Numbered(6) => Some(Value::Integer(self.byte()?.cast_signed().into())),
            Class::Numbered(8) => self.short().map(Value::Integer),
            Class::Numbered(_) => None,
            Class::Named(name) => self.object(|reader| match &**name {
                "java.util.ArrayList" => reader.list(),
                "Date" => reader.object(Self::date),
                _ => Some(Value::Object(
                    name.clone(),
                    fields(name)?.iter().map(|field| reader.field(*field)).collect::<Option<_>>()?,
                )),
            }),
        }
    }

    fn field(&mut self, field: Field) -> Option<Value> {
        match field {
            Field::Any => self.class().and_then(|class| self.value(&class)),
            Field::Text => self.object(|reader| Some(Value::Text(reader.text()?.into()))),
            Field::Flag => Some(Value::Flag(self.byte()? != 0)),
            Field::Number => self.signed().map(Value::Integer),
            Field::Enum if !self.is_version_5 => self.object(|reader| reader.unsigned().map(|_| Value::Other)),
            Field::Enum if self.byte()? == 0 => Some(Value::Other),
            Field::Enum => self.unsigned().map(|_| Value::Other),
        }
    }

    /// It starts with 0 for null, 1 if it is new, or else 2 more than its number.
    fn object(&mut self, read: impl FnOnce(&mut Self) -> Option<Value>) -> Option<Value> {
        match self.unsigned()? {
            0 => Some(Value::Other),
            1 if self.depth < MAX_DEPTH => {
                let number = self.objects.len();
                self.objects.push(Value::Other);
                self.depth += 1;
                let value = read(self)?;
                self.depth -= 1;
                // Shared calls would let a short message stand for a huge expression.
                if !matches!(value, Value::List(_)) && value.fields_of(CALL).is_none() {
                    self.objects[number] = value.clone();
                }
                Some(value)
            }
            number => self.objects.get(usize::try_from(number).ok()?.checked_sub(2)?).cloned(),
        }
    }

    /// In version 5, items that are all of one class name it once, and then say whether any is null.
    fn list(&mut self) -> Option<Value> {
        let (is_uniform, count) = match self.is_version_5 {
            true => self.flagged().and_then(|(flag, count)| Some((flag, count.checked_sub(1)?)))?,
            false => (false, self.unsigned()?),
        };
        let shared = if is_uniform { Some(self.class().zip(self.byte())?.0) } else { None };
        if count > self.rest.len() as u64 {
            return None;
        }
        let item = |_| match &shared {
            Some(class @ Class::Named(_)) => self.value(class),
            Some(Class::Numbered(_)) => None,
            None => self.field(Field::Any),
        };
        (0..count).map(item).collect::<Option<_>>().map(Value::List)
    }

    fn date(&mut self) -> Option<Value> {
        Some(match self.is_version_5 {
            true => Value::Date {
                year: self.unsigned()?.cast_signed(),
                month: self.byte()?.into(),
                day: self.byte()?.into(),
            },
            false => Value::Date { day: self.short()?, month: self.short()?, year: self.signed()? },
        })
    }

    /// ASCII whose last byte is marked, or else 1 more than the number of UTF-16 units, and each of those in UTF-8.
    fn text(&mut self) -> Option<String> {
        if self.rest.first()?.is_ascii() {
            let text = self.rest.split_off(..=self.rest.iter().position(|byte| !byte.is_ascii())?)?;
            return Some(text.iter().map(|byte| char::from(byte & 0x7f)).collect());
        }
        let count = self.flagged()?.1.checked_sub(1)?;
        let unit = |_| {
            let first = self.byte()?;
            let more = first.leading_ones().saturating_sub(1).min(2);
            let start = u16::from(first) & if more == 0 { 0x7f } else { 0x3f >> more };
            (0..more).try_fold(start, |unit, _| Some(unit << 6 | u16::from(self.byte()? & 0x3f)))
        };
        String::from_utf16(&(0..count).map(unit).collect::<Option<Vec<_>>>()?).ok()
    }

    /// A number whose first byte gives its highest bit to a flag.
    fn flagged(&mut self) -> Option<(bool, u64)> {
        let first = self.byte()?;
        let high = if first & 0x40 == 0 { 0 } else { self.unsigned()? << 6 };
        Some((first & 0x80 != 0, high | u64::from(first & 0x3f)))
    }

    fn short(&mut self) -> Option<i64> {
        let bytes = [self.byte()?, self.byte()?];
        Some(if self.is_version_5 { i16::from_le_bytes(bytes) } else { i16::from_be_bytes(bytes) }.into())
    }

    fn signed(&mut self) -> Option<i64> {
        self.unsigned().map(|zigzag| (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
    }

    /// Seven bits a byte, but for all eight of a ninth.
    fn unsigned(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..56).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte.is_ascii() {
                return Some(number);
            }
        }
        Some(number | u64::from(self.byte()?) << 56)
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }
}
