//! How `text!` turns a value into an argument.
//!
//! A number, a text, an error or a list keeps its kind, so that it can choose a plural or be translated. Anything else
//! is shown verbatim, by `Display`. Rust prefers an inherent method to a trait's, which is what picks between the two.

use std::fmt::Display;

use crate::{Error, Text, TextArgument};

pub struct Given<'a, T: ?Sized>(pub &'a T);

impl<T: ToArgument + ?Sized> Given<'_, T> {
    pub fn argument(self) -> TextArgument {
        self.0.to_argument()
    }
}

pub trait ByDisplay {
    fn argument(self) -> TextArgument;
}

impl<T: Display + ?Sized> ByDisplay for Given<'_, T> {
    fn argument(self) -> TextArgument {
        verbatim(self.0)
    }
}

fn verbatim(value: impl Display) -> TextArgument {
    TextArgument::Text(Text::verbatim(value.to_string()))
}

pub trait ToArgument {
    fn to_argument(&self) -> TextArgument;
}

impl<T: ToArgument + ?Sized> ToArgument for &T {
    fn to_argument(&self) -> TextArgument {
        T::to_argument(self)
    }
}

impl ToArgument for Text {
    fn to_argument(&self) -> TextArgument {
        TextArgument::Text(self.clone())
    }
}

impl ToArgument for Error {
    fn to_argument(&self) -> TextArgument {
        self.message.to_argument()
    }
}

impl ToArgument for std::io::Error {
    fn to_argument(&self) -> TextArgument {
        self.get_ref().map_or_else(|| verbatim(self), |inner| TextArgument::Text(Text::of_error(inner)))
    }
}

impl ToArgument for str {
    fn to_argument(&self) -> TextArgument {
        verbatim(self)
    }
}

impl ToArgument for String {
    fn to_argument(&self) -> TextArgument {
        verbatim(self)
    }
}

impl<T: ToArgument> ToArgument for [T] {
    fn to_argument(&self) -> TextArgument {
        let items = self.iter().map(|item| match item.to_argument() {
            TextArgument::Text(text) => text,
            TextArgument::Number(number) => Text::verbatim(number.to_string()),
        });
        TextArgument::Text(Text::list(items))
    }
}

impl<T: ToArgument> ToArgument for Vec<T> {
    fn to_argument(&self) -> TextArgument {
        self.as_slice().to_argument()
    }
}

macro_rules! whole_numbers {
    ($($number:ty),*) => {$(
        impl ToArgument for $number {
            fn to_argument(&self) -> TextArgument {
                // Fluent and JavaScript hold numbers as floats, which would round a larger one.
                const LARGEST_EXACT: u128 = 1 << f64::MANTISSA_DIGITS;
                if (*self as i128).unsigned_abs() > LARGEST_EXACT {
                    return verbatim(self);
                }
                TextArgument::Number((*self).into())
            }
        }
    )*};
}
whole_numbers!(u8, u16, u32, u64, usize, i32, i64);
