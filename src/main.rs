mod audit;
mod change;
mod patch;
mod record;
mod syntax;

fn main() {}
