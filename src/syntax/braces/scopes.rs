//! The names that are bound at one point of a walk, where a binding lasts to the end of its block.

use std::collections::BTreeMap;

pub struct Scopes<'a, T> {
    meanings: BTreeMap<&'a str, Vec<T>>,
    order: Vec<&'a str>,
}

impl<'a, T> Scopes<'a, T> {
    pub fn new() -> Self {
        Self { meanings: BTreeMap::new(), order: Vec::new() }
    }

    pub fn bind(&mut self, name: &'a str, meaning: T) {
        self.meanings.entry(name).or_default().push(meaning);
        self.order.push(name);
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.meanings.get(name)?.last()
    }

    /// Opens a block, and gives the mark that closes it.
    pub fn enter(&self) -> usize {
        self.order.len()
    }

    pub fn leave(&mut self, mark: usize) {
        for name in self.order.drain(mark..) {
            self.meanings.entry(name).or_default().pop();
        }
    }
}
