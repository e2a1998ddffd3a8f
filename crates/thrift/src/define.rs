//! Declaring a service's types, in place of a Thrift compiler.

/// Declares structs as `Name { id field: Type, }`. An optional field is an `Option`, and so is each field of a union.
/// Fields that are not declared are passed over when read. There is no `Debug`, since a message may hold a password.
#[macro_export]
macro_rules! structs {
    (@finish strict $ty:ty, $field:ident) => { <$ty as $crate::Field>::finish($field, stringify!($field))? };
    (@finish lenient $ty:ty, $field:ident) => { <$ty as $crate::Field>::or_default($field) };
    (@$rule:ident $($(#[$meta:meta])* $name:ident { $($(#[$about:meta])* $id:literal $field:ident: $ty:ty),+ $(,)? })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Default, PartialEq)]
        pub struct $name {
            $($(#[$about])* pub $field: $ty,)+
        }

        impl $crate::Value for $name {
            const TYPE: $crate::Type = $crate::Type::STRUCT;

            fn read(input: &mut $crate::Reader) -> ::std::io::Result<Self> {
                $(let mut $field = None;)+
                while let Some((id, ty)) = input.next_field()? {
                    match id {
                        $($id if ty == <<$ty as $crate::Field>::Value as $crate::Value>::TYPE => {
                            $field = Some($crate::Value::read(input)?);
                        })+
                        _ => _ = input.skip(ty)?,
                    }
                }
                Ok(Self { $($field: $crate::structs!(@finish $rule $ty, $field),)+ })
            }

            fn write(&self, out: &mut Vec<u8>) {
                $($crate::Field::write_field(&self.$field, $id, out);)+
                out.push($crate::Type::STOP.0);
            }
        }
    )*};
    ($($all:tt)*) => { $crate::structs!(@strict $($all)*); };
}

/// As [`structs!`], but with `Debug`, and a field that is missing reads as its default.
#[macro_export]
macro_rules! records {
    ($($(#[$meta:meta])* $name:ident $fields:tt)*) => {
        $crate::structs!(@lenient $($(#[$meta])* #[derive(Debug)] $name $fields)*);
    };
}

/// Declares enums as `Name { VARIANT = number, }`. Each is a number with constants, since a newer peer may know more.
#[macro_export]
macro_rules! enums {
    ($($(#[$meta:meta])* $name:ident { $($variant:ident = $number:literal),+ $(,)? })*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub struct $name(pub i32);

        impl $name {
            $(pub const $variant: Self = Self($number);)+
        }

        impl $crate::Value for $name {
            const TYPE: $crate::Type = $crate::Type::I32;

            fn read(input: &mut $crate::Reader) -> ::std::io::Result<Self> {
                $crate::Value::read(input).map(Self)
            }

            fn write(&self, out: &mut Vec<u8>) {
                $crate::Value::write(&self.0, out);
            }
        }
    )*};
}
