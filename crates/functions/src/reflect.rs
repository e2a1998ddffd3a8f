//! The Java methods that queries commonly reach through `reflect` and `reflect2`. Each is written in terms of our own
//! functions, so that it needs no JVM. Any other is left to Hive's own class, or refused if there is no Java.

mod members;
mod statics;

use datafusion::logical_expr::Expr;
use itertools::Itertools;
use members::reflect2;
use skep_error::{Error, Result};
use statics::reflect;

use crate::{Call, Function, Typed};

pub static FUNCTIONS: &[Function] = &[
    Function::scalar("reflect(class, method[, argument, ...]) -> string", reflect)
        .aliases(&["java_method"])
        .docs(
            "What a static Java method returns, as a string, or NULL if it would throw. The class and method are \
             constants among: `java.net.URLDecoder.decode` and `URLEncoder.encode`; `java.util.UUID.randomUUID`; \
             `java.lang.String.valueOf` and `isEmpty`; `java.lang.Math`'s arithmetic; `parseInt`, `parseLong`, \
             `valueOf`, `toString`, `toHexString`, `toOctalString`, `toBinaryString` and `bitCount` of \
             `java.lang.Integer` and `Long`; `java.lang.Double.parseDouble`; `java.lang.Boolean.parseBoolean`; \
             `java.lang.System.currentTimeMillis`; `isNumeric` and `isBlank` of \
             `org.apache.commons.lang.StringUtils`; and the `md5Hex` to `sha512Hex` of \
             `org.apache.commons.codec.digest.DigestUtils`. Any other fails the query at the first row that needs it.",
        )
        .examples(&[
            ("reflect('java.net.URLDecoder', 'decode', 'a%20b+%C3%A9', 'UTF-8')", "a b é"),
            ("reflect('java.net.URLDecoder', 'decode', 'a%2', 'UTF-8')", "NULL"),
            ("reflect('java.net.URLEncoder', 'encode', 'a b/é*~_', 'UTF-8')", "a+b%2F%C3%A9*%7E_"),
            ("reflect('java.lang.Integer', 'parseInt', 'ff', 16)", "255"),
            ("reflect('java.lang.Integer', 'toHexString', -1)", "ffffffff"),
            ("reflect('java.lang.Math', 'round', -2.5D)", "-2"),
            ("reflect('java.lang.String', 'valueOf', true)", "true"),
        ]),
    Function::scalar("reflect2(value, method[, argument, ...]) -> the method's type", reflect2)
        .docs(
            "What a Java method of the value returns. The method is a constant among: `toString`; a number's \
             `byteValue` to `doubleValue`; a string's `concat`, `contains`, `startsWith`, `endsWith`, `equals`, \
             `equalsIgnoreCase`, `getBytes`, `indexOf`, `lastIndexOf`, `isEmpty`, `length`, `matches`, `replace`, \
             `replaceAll`, `replaceFirst`, `substring`, `toLowerCase`, `toUpperCase` and `trim`; and a date's or \
             timestamp's `getYear` to `getNanos`, `getDayOfWeek`, `toEpochSecond` and `toEpochMilli`.",
        )
        .examples(&[
            ("reflect2(238, 'byteValue')", "-18"),
            ("reflect2('val_311', 'lastIndexOf', '1')", "6"),
            ("reflect2('val_238', 'substring', 1, 5)", "al_2"),
        ]),
];

/// The name of a call of `reflect` that fails for any row, for want of its method.
const MISSING: &str = "java_method";

/// The class of Hive's to try in place of a call of `reflect` or `reflect2` that has not been bound to a method.
pub fn reflecting_class(function: &Function, bound: &Result<Typed>) -> Option<&'static str> {
    let is_missing = |bound: &Typed| matches!(&bound.expr, Expr::ScalarFunction(call) if call.name() == MISSING);
    match function.name {
        _ if bound.as_ref().is_ok_and(|bound| !is_missing(bound)) => None,
        "reflect" => Some("org.apache.hadoop.hive.ql.udf.generic.GenericUDFReflect"),
        "reflect2" => Some("org.apache.hadoop.hive.ql.udf.generic.GenericUDFReflect2"),
        _ => None,
    }
}

fn name(call: &Call, index: usize) -> Result<String> {
    let name = call.args[index].constant_bytes().ok_or_else(|| call.not_constant(index, "string"))?;
    Ok(String::from_utf8_lossy(name).into())
}

fn unknown(owner: impl std::fmt::Display, method: &str, args: &[Typed]) -> Error {
    let types = args.iter().map(|arg| &arg.ty).join(", ");
    let hint = "it runs in a JVM if HIVE_HOME or skep.java.classpath says where Hive's jars are";
    Error::unsupported(format_args!("The Java method {owner}.{method}({types})")).with_hint(hint)
}
