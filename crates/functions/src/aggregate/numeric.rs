//! The arithmetic of the numeric aggregates.

use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type};
use datafusion::logical_expr::GroupsAccumulator;
use skep_types::decimal;

use super::fold::Fold;
use super::sums::Sums;

#[derive(Debug, Clone, Copy)]
pub(super) struct IntegerSum;

impl Fold<1> for IntegerSum {
    type Arrow = Int64Type;

    fn start(x: i64, _: i64) -> [i64; 1] {
        [x]
    }

    fn merge(self, [a]: [i64; 1], [b]: [i64; 1]) -> [i64; 1] {
        [a.wrapping_add(b)]
    }

    fn finish(self, [sum]: [i64; 1]) -> Option<i64> {
        Some(sum)
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct DoubleSum;

impl Fold<1> for DoubleSum {
    type Arrow = Float64Type;

    fn start(x: f64, _: f64) -> [f64; 1] {
        [x]
    }

    fn merge(self, [a]: [f64; 1], [b]: [f64; 1]) -> [f64; 1] {
        [a + b]
    }

    fn finish(self, [sum]: [f64; 1]) -> Option<f64> {
        // Hive's sum starts from 0.0, so it is never -0.0.
        Some(sum + 0.0)
    }

    fn grouped(self, ty: &DataType) -> Option<Box<dyn GroupsAccumulator>> {
        Some(Box::new(Sums::new(self, ty.clone())))
    }
}

/// Whether the sum fits its precision is checked once, at the end. `GUARDED` is for values so wide that the sum may
/// overflow even 128 bits on the way.
#[derive(Debug, Clone, Copy)]
pub(super) struct DecimalSum<const GUARDED: bool> {
    pub precision: u8,
}

/// Stays in a sum for good, and fits no precision.
const OVERFLOWED: i128 = i128::MAX;

impl<const GUARDED: bool> Fold<1> for DecimalSum<GUARDED> {
    type Arrow = Decimal128Type;

    #[inline]
    fn start(x: i128, _: i128) -> [i128; 1] {
        [x]
    }

    #[inline]
    fn merge(self, [a]: [i128; 1], [b]: [i128; 1]) -> [i128; 1] {
        let (sum, overflows) = a.overflowing_add(b);
        if GUARDED && (overflows || a == OVERFLOWED || b == OVERFLOWED) { [OVERFLOWED] } else { [sum] }
    }

    fn finish(self, [sum]: [i128; 1]) -> Option<i128> {
        decimal::fit(sum, self.precision)
    }

    fn grouped(self, ty: &DataType) -> Option<Box<dyn GroupsAccumulator>> {
        Some(Box::new(Sums::new(self, ty.clone())))
    }

    fn are_small(values: &[i128]) -> bool {
        !GUARDED || values.iter().fold(0, |excess, x| excess | (x >> 64) as i64 ^ (*x as i64 >> 63)) == 0
    }
}

/// Of doubles, among which NaN is the greatest.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Extreme {
    Least,
    Greatest,
}

impl Fold<1> for Extreme {
    type Arrow = Float64Type;

    fn start(x: f64, _: f64) -> [f64; 1] {
        [x]
    }

    fn merge(self, [a]: [f64; 1], [b]: [f64; 1]) -> [f64; 1] {
        let replaces = match self {
            Self::Least => b < a || a.is_nan(),
            Self::Greatest => b > a || b.is_nan(),
        };
        [if replaces { b } else { a }]
    }

    fn finish(self, [extreme]: [f64; 1]) -> Option<f64> {
        Some(extreme)
    }
}

/// The state is the count, the sum, and the sum of squared deviations, merged as Chan, Golub and LeVeque describe.
#[derive(Debug, Clone, Copy)]
pub(super) struct Variance {
    lost_degrees: f64,
    takes_root: bool,
    /// The answer for too few values.
    of_one: Option<f64>,
}

impl Variance {
    pub const POPULATION: Self = Self { lost_degrees: 0.0, takes_root: false, of_one: None };

    /// For a sample of one value, Hive 2 gives 0.
    pub fn sample(release: skep_types::Release) -> Self {
        Self { lost_degrees: 1.0, takes_root: false, of_one: (release == skep_types::Release::Hive2).then_some(0.0) }
    }

    /// The standard deviation.
    pub fn root(self) -> Self {
        Self { takes_root: true, ..self }
    }
}

impl Fold<3> for Variance {
    type Arrow = Float64Type;

    fn start(x: f64, _: f64) -> [f64; 3] {
        [1.0, x, 0.0]
    }

    fn merge(self, [n, sum_a, squares_a]: [f64; 3], [m, sum_b, squares_b]: [f64; 3]) -> [f64; 3] {
        let gap = n * sum_b - m * sum_a;
        [n + m, sum_a + sum_b, squares_a + squares_b + gap * gap / (n * m * (n + m))]
    }

    fn finish(self, [count, _, squares]: [f64; 3]) -> Option<f64> {
        let variance = (count > self.lost_degrees).then(|| squares / (count - self.lost_degrees));
        let variance = variance.or(self.of_one.filter(|_| count > 0.0))?;
        Some(if self.takes_root { variance.sqrt() } else { variance })
    }
}

/// The state is the count, the two means, and the sums of the deviations' products: xx, yy and xy.
#[derive(Debug, Clone, Copy)]
pub(super) enum Comoment {
    PopulationCovariance,
    SampleCovariance,
    Correlation,
    FirstSquares,
    SecondSquares,
    Products,
    // These regress the first argument on the second.
    Slope,
    Intercept,
    Determination,
}

impl Fold<6> for Comoment {
    type Arrow = Float64Type;

    fn start(x: f64, y: f64) -> [f64; 6] {
        [1.0, x, y, 0.0, 0.0, 0.0]
    }

    fn merge(self, [n, x_a, y_a, xx_a, yy_a, xy_a]: [f64; 6], [m, x_b, y_b, xx_b, yy_b, xy_b]: [f64; 6]) -> [f64; 6] {
        let (count, dx, dy) = (n + m, x_b - x_a, y_b - y_a);
        let between = |a: f64, b: f64| a * b * n * m / count;
        [
            count,
            x_a + dx * m / count,
            y_a + dy * m / count,
            xx_a + xx_b + between(dx, dx),
            yy_a + yy_b + between(dy, dy),
            xy_a + xy_b + between(dx, dy),
        ]
    }

    fn finish(self, [count, mean_x, mean_y, xx, yy, xy]: [f64; 6]) -> Option<f64> {
        match self {
            Self::PopulationCovariance => Some(xy / count),
            Self::SampleCovariance => (count > 1.0).then(|| xy / (count - 1.0)),
            Self::Correlation => (xx != 0.0 && yy != 0.0).then(|| xy / xx.sqrt() / yy.sqrt()),
            Self::FirstSquares => Some(xx),
            Self::SecondSquares => Some(yy),
            Self::Products => Some(xy),
            Self::Slope => (yy != 0.0).then(|| xy / yy),
            Self::Intercept => (yy != 0.0).then(|| mean_x - xy / yy * mean_y),
            Self::Determination => (yy != 0.0).then(|| if xx == 0.0 { 1.0 } else { xy * xy / xx / yy }),
        }
    }
}
