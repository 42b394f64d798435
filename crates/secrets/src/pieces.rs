//! A secret that is too long for one entry of the keychain, kept in several.
//!
//! Its own entry then says how many pieces there are, and in which of two sets. A new value goes into the
//! other set first, so a crash leaves the old value or the new one.

use keyring::{Error, Result};

const MARK: &str = "\u{1}pieces ";

/// The entries of a keychain.
pub trait Entries {
    /// The most characters that one entry holds.
    const LONGEST: usize;

    fn get(&self, name: &str) -> Result<String>;
    fn set(&self, name: &str, value: &str) -> Result<()>;
    fn delete(&self, name: &str) -> Result<()>;
}

pub fn get(entries: &impl Entries, name: &str) -> Result<String> {
    let own = entries.get(name)?;
    if own.starts_with(MARK) { pieces(name, &own).map(|piece| entries.get(&piece)).collect() } else { Ok(own) }
}

pub fn set<E: Entries>(entries: &E, name: &str, value: &str) -> Result<()> {
    let old = held(entries, name)?;
    let characters = Vec::from_iter(value.chars());
    let mut own = value.to_owned();
    if characters.len() > E::LONGEST {
        let set = if old.starts_with(&format!("{MARK}a")) { 'b' } else { 'a' };
        own = format!("{MARK}{set} {}", characters.len().div_ceil(E::LONGEST));
        for (piece, part) in pieces(name, &own).zip(characters.chunks(E::LONGEST)) {
            entries.set(&piece, &String::from_iter(part))?;
        }
    }
    entries.set(name, &own)?;
    pieces(name, &old).try_for_each(|piece| entries.delete(&piece))
}

pub fn delete(entries: &impl Entries, name: &str) -> Result<()> {
    let old = held(entries, name)?;
    entries.delete(name)?;
    pieces(name, &old).try_for_each(|piece| entries.delete(&piece))
}

/// What the entry holds, where that can matter.
fn held<E: Entries>(entries: &E, name: &str) -> Result<String> {
    match (E::LONGEST < usize::MAX).then(|| entries.get(name)) {
        None | Some(Err(Error::NoEntry)) => Ok(String::new()),
        Some(found) => found,
    }
}

/// The names of the pieces that an entry stands for.
fn pieces(name: &str, own: &str) -> impl Iterator<Item = String> {
    let (set, count) = own.strip_prefix(MARK).and_then(|rest| rest.split_once(' ')).unwrap_or_default();
    (0..count.parse().unwrap_or(0)).map(move |number: usize| format!("{name} (piece {set}{number})"))
}

#[cfg(test)]
mod tests {
    use std::{cell::RefCell, collections::HashMap};

    use super::*;

    #[derive(Default)]
    struct Small(RefCell<HashMap<String, String>>);

    impl Entries for Small {
        const LONGEST: usize = 16;

        fn get(&self, name: &str) -> Result<String> {
            self.0.borrow().get(name).cloned().ok_or(Error::NoEntry)
        }

        fn set(&self, name: &str, value: &str) -> Result<()> {
            assert!(value.chars().count() <= Self::LONGEST);
            self.0.borrow_mut().insert(name.into(), value.into());
            Ok(())
        }

        fn delete(&self, name: &str) -> Result<()> {
            self.0.borrow_mut().remove(name).map(drop).ok_or(Error::NoEntry)
        }
    }

    #[test]
    fn a_long_secret_comes_back_whole_and_leaves_no_piece_behind() -> Result<()> {
        let small = Small::default();
        for (value, entries) in [("钥匙".repeat(20), 4), ("b".repeat(17), 3), ("short".into(), 1), ("c".repeat(32), 3)]
        {
            set(&small, "key", &value)?;
            assert_eq!((get(&small, "key")?, small.0.borrow().len()), (value, entries));
        }
        delete(&small, "key")?;
        assert!(small.0.borrow().is_empty());
        Ok(())
    }
}
